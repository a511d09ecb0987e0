// Where batch files are kept, under unique names. With the catalog, it is the truth.
#pragma once

#include "disk/scratch.hpp"

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace cobble {

class Folder;

struct LocalObject {
  std::string name;
  Path file;  ///< In the store's scratch space. It need not be synced, and stays the caller's.
};

/// Thread-safe. An object never changes.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  /// After success, all are durable.
  virtual Result<void> put(std::span<const LocalObject> objects) = 0;
  /// A whole local copy whose bytes are durable. Bytes that had to travel are verified.
  virtual Result<ScratchPath> get(std::string_view name, const ScratchSpace& scratch) = 0;
  /// The same, for when the last copy proved damaged: from the original, if that is another file.
  virtual Result<ScratchPath> get_again(std::string_view name, const ScratchSpace& scratch) {
    return get(name, scratch);
  }
  /// Succeeds if there is none.
  virtual Result<void> remove(std::string_view name) = 0;

  using Visitor = std::function<Result<void>(std::string_view name)>;
  virtual Result<void> list(const Visitor& visit) = 0;
  /// Every object that this data directory may have put, with no network if that can be helped.
  virtual Result<void> list_own(const Visitor& visit) { return list(visit); }
  /// Its calls may wait long for another machine.
  [[nodiscard]] virtual bool is_remote() const { return false; }
};

/// A directory on the file system of the scratch space, with which it shares files by hard links.
Result<std::unique_ptr<ObjectStore>> open_directory_store(FileSystem& files, const Path& directory);

/// Copies objects to and from `folder`. It does nothing unless that holds a file named `marker`,
/// so that a changed endpoint or a missing mount is never taken for the store.
std::unique_ptr<ObjectStore> make_folder_store(std::unique_ptr<Folder> folder, std::string marker);

}  // namespace cobble

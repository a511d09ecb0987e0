// The backups in one place: numbered manifests, and the batch files that they share.
// A backup exists once its manifest does, and that is written last.
#pragma once

#include "catalog/snapshot.hpp"
#include "objects/folder.hpp"

#include <map>
#include <memory>
#include <string>

namespace cobble {

/// Not thread-safe.
class BackupSet {
 public:
  /// Lists what is there, which may be nothing.
  static Result<BackupSet> open(std::string_view location, FileSystem& files, std::stop_token stop);

  struct Backup {
    std::uint64_t number = 0;
    Snapshot snapshot{};
  };
  /// The one with this number, or the newest.
  Result<Backup> read(std::optional<std::uint64_t> number) const;
  /// Its files must be there. Returns its number.
  Result<std::uint64_t> add(const Snapshot& snapshot);
  /// Removes older backups, and every file that no other needs.
  Result<void> keep_newest(std::size_t count);

  /// Judged by name and size.
  [[nodiscard]] bool holds(const BatchObject& file) const;
  Result<void> put(const BatchObject& file, ScratchPath copy);
  /// Reads a file, and checks its checksum.
  Result<void> check(const BatchObject& file) const;
  /// A checked copy, not yet synced.
  Result<ScratchPath> get(const BatchObject& file, const ScratchSpace& scratch) const;

 private:
  struct Manifest {
    std::string name;
    std::uint64_t checksum = 0;
  };

  Result<void> list();
  Result<void> each_piece(const BatchObject& file,
                          const std::function<Result<void>(std::string_view)>& take) const;
  [[nodiscard]] Error naming(std::string_view name, const Error& error) const;

  std::unique_ptr<Folder> folder_;
  std::map<std::uint64_t, Manifest> manifests_;
  std::map<std::string, std::uint64_t, std::less<>> file_sizes_;
};

/// Fails unless a whole batch file is the one described.
Result<void> check_identity(FileSystem& files, const Path& copy, const BatchObject& described);

}  // namespace cobble

// Files that are needed only for a while.
#pragma once

#include "disk/file_system.hpp"

namespace cobble {

class Pacer;

/// A new name in `directory`. Whatever is made under it is removed with this object.
class ScratchPath {
 public:
  ScratchPath(FileSystem& files, const Path& directory);
  ScratchPath(ScratchPath&& other) noexcept;
  ScratchPath& operator=(ScratchPath&&) = delete;
  ~ScratchPath();

  [[nodiscard]] const Path& path() const { return path_; }

 private:
  FileSystem* files_;
  Path path_;
};

/// How much of the free space held in reserve must be left. Work that frees space may use half.
enum class Reserve : std::uint8_t { all, half };

/// Where to put such files.
struct ScratchSpace {
  FileSystem& files;
  Path directory;
  Pacer* pacer = nullptr;  ///< Set where writing should yield to reads.
  /// Its files are read back and removed, so they are best left in the page cache.
  bool transient = false;

  [[nodiscard]] ScratchPath new_path() const { return {files, directory}; }
  /// The free bytes beyond the reserve.
  Result<std::uint64_t> room(Reserve spared) const;
  /// Fails with `disk_full` early enough that the catalog and the index can still write.
  Result<void> require_room(std::uint64_t bytes, Reserve spared = Reserve::all) const;
};

/// The system's directory for temporary files.
Result<ScratchSpace> temporary_space();

}  // namespace cobble

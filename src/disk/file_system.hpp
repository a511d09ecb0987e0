// The seam between Cobble's own files and the operating system, so that tests can fail any
// operation or cut the power. Nothing is durable until it is synced: a file's bytes by `sync`, its
// name by `sync_directory`.
#pragma once

#include <cobble/result.hpp>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cobble {

using Path = std::filesystem::path;

enum class ReadMode : std::uint8_t {
  buffered,
  direct,  ///< Past the page cache, where the file system allows it.
};

/// Thread-safe.
class ReadableFile {
 public:
  virtual ~ReadableFile() = default;

  [[nodiscard]] virtual const Path& path() const = 0;
  [[nodiscard]] virtual std::uint64_t size() const = 0;
  /// What offsets, lengths and addresses must be multiples of; 1 unless reads are direct.
  [[nodiscard]] virtual std::size_t alignment() const = 0;
  /// For io_uring.
  [[nodiscard]] virtual int descriptor() const = 0;

  /// Reads at least `needed` bytes into `buffer`. A file that ends before that is `corrupt`.
  virtual Result<void> read(std::uint64_t offset, std::span<char> buffer,
                            std::size_t needed) const = 0;

  Result<std::string> read_string(std::uint64_t offset, std::size_t bytes) const;
  /// Makes the next read come from the disk.
  void leave_page_cache() const;
  /// How much of a read is done after a system call that `returned` a count or a negated errno.
  Result<std::size_t> advance(std::int64_t returned, std::size_t done, std::size_t needed) const;
};

inline constexpr std::size_t block_bytes = 4096;
inline constexpr std::size_t most_direct_bytes = 2 << 20;

class WritableFile {
 public:
  virtual ~WritableFile() = default;

  virtual Result<void> append(std::string_view bytes) = 0;
  /// Appends both parts, past the page cache where that is possible. The file so far and the parts
  /// together are whole blocks, and the parts have at most `most_direct_bytes`.
  virtual Result<void> append_blocks(std::string_view first, std::string_view second) {
    COBBLE_TRY(append(first));
    return append(second);
  }
  /// Starts writing to the disk without waiting, so that a later `sync` is short.
  virtual void start_writeback() = 0;
  /// After a failure, discard the file: a second sync that succeeds proves nothing.
  virtual Result<void> sync() = 0;
};

/// Held until it is destroyed or the process ends.
class FileLock {
 public:
  virtual ~FileLock() = default;
};

/// Thread-safe. A path that does not exist is `not_found`.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  /// Fails if the file exists.
  virtual Result<std::unique_ptr<WritableFile>> create(const Path& path) = 0;
  virtual Result<std::unique_ptr<WritableFile>> open_to_append(const Path& path) = 0;
  virtual Result<std::unique_ptr<ReadableFile>> open(const Path& path, ReadMode mode) = 0;

  virtual Result<void> link(const Path& existing, const Path& added) = 0;
  virtual Result<void> rename(const Path& from, const Path& to) = 0;
  /// Removes a file, or a directory with all that it holds. Succeeds if there is none.
  virtual Result<void> remove(const Path& path) = 0;

  /// Makes the directory and its parents, durably. Succeeds if it exists.
  virtual Result<void> create_directories(const Path& path) = 0;
  virtual Result<void> sync_directory(const Path& path) = 0;
  /// The names in a directory, in no order.
  virtual Result<std::vector<std::string>> list(const Path& directory) = 0;

  virtual bool exists(const Path& path) = 0;
  virtual Result<std::uint64_t> free_bytes(const Path& directory) = 0;
  /// Fails with `locked` if another holder has it, in this process or any other.
  virtual Result<std::unique_ptr<FileLock>> lock(const Path& path) = 0;
};

FileSystem& real_file_system();

}  // namespace cobble

// Many file reads at once.
#pragma once

#include "disk/file_system.hpp"

#include <memory>
#include <span>
#include <string_view>
#include <vector>

namespace cobble {

/// The arguments of `ReadableFile::read`.
struct DiskRead {
  const ReadableFile* file = nullptr;
  std::uint64_t offset = 0;
  std::span<char> buffer;
  std::size_t needed = 0;
};

/// Reads that are issued together. Their files and buffers must live until they complete.
class ReadGroup {
 public:
  virtual ~ReadGroup() = default;

  /// Not empty, and unchanged until all have completed.
  [[nodiscard]] virtual std::span<const DiskRead> reads() const = 0;
  /// Once for each read, in any order, perhaps from several threads at a time.
  virtual void on_read(std::size_t index, const Result<void>& outcome) = 0;
  /// After the last `on_read` of a group given to `start`.
  virtual void on_all_read() = 0;
};

/// Thread-safe. Destroy it only when no group is under way.
class DiskReader {
 public:
  virtual ~DiskReader() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  /// Never blocks.
  virtual void start(std::shared_ptr<ReadGroup> group) = 0;
  /// Returns when every read has completed. By default it starts them, and waits.
  virtual void run(ReadGroup& group);
};

/// Fails where the kernel or a sandbox refuses io_uring.
Result<std::unique_ptr<DiskReader>> make_uring_reader();
std::unique_ptr<DiskReader> make_pread_reader();

}  // namespace cobble

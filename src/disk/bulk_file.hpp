// Writes a new scratch file from front to back.
#pragma once

#include "disk/scratch.hpp"

#include <string>
#include <string_view>

namespace cobble {

/// It gathers the bytes into large writes that pass by the page cache: direct reads would not find
/// them there, and writeback comes in bursts that hold up reads. It holds no descriptor between
/// writes, so thousands can be under way at once.
class BulkFile {
 public:
  /// It keeps up to `gather_bytes` in memory.
  BulkFile(const ScratchSpace& scratch, std::size_t gather_bytes);

  Result<void> append(std::string_view bytes);
  [[nodiscard]] std::uint64_t size() const { return written_ + pending_.size(); }

  /// Completes the file, without syncing it, and gives it up.
  Result<ScratchPath> finish();

 private:
  Result<std::unique_ptr<WritableFile>> open();

  ScratchSpace scratch_;
  ScratchPath path_;
  std::size_t gather_bytes_;
  bool created_ = false;
  std::uint64_t written_ = 0;  // Whole blocks.
  std::string pending_;
};

}  // namespace cobble

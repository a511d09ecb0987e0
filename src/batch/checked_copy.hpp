// Receives a batch file from elsewhere.
#pragma once

#include "batch/batch_file.hpp"
#include "disk/bulk_file.hpp"

namespace cobble {

/// How often a file is downloaded before its damage is taken to lie in the original.
inline constexpr unsigned damaged_download_attempts = 3;

/// Writes the bytes to a scratch file, and gives that up only if they prove whole.
class CheckedCopy {
 public:
  explicit CheckedCopy(const ScratchSpace& scratch) : scratch_(scratch), file_(scratch, mebibyte) {}

  Result<void> append(std::string_view bytes);
  /// Checks the file's checksum and its directory. The file is not yet synced.
  Result<ScratchPath> finish();

 private:
  ScratchSpace scratch_;
  BulkFile file_;
  StreamCheck check_;

  std::uint64_t room_until_ = 0;
};

}  // namespace cobble

#include "disk/bulk_file.hpp"

#include <cobble/limits.hpp>

#include "base/pacer.hpp"

#include <algorithm>
#include <utility>

namespace cobble {
namespace {

/// While reads arrive: one may have to wait behind a write.
constexpr std::size_t yielding_write_bytes = 256 * kibibyte;
/// Below this, waiting for the disk would cost more than the page cache does.
constexpr std::size_t least_direct_bytes = 64 * kibibyte;

std::string_view take(std::string_view& bytes, std::size_t most) {
  const std::string_view taken = bytes.substr(0, most);
  bytes.remove_prefix(taken.size());
  return taken;
}

}  // namespace

BulkFile::BulkFile(const ScratchSpace& scratch, std::size_t gather_bytes)
    : scratch_(scratch),
      path_(scratch.new_path()),
      gather_bytes_(std::clamp(gather_bytes, block_bytes, most_direct_bytes)) {}

Result<std::unique_ptr<WritableFile>> BulkFile::open() {
  FileSystem& files = scratch_.files;
  return std::exchange(created_, true) ? files.open_to_append(path_.path())
                                       : files.create(path_.path());
}

Result<void> BulkFile::append(std::string_view bytes) {
  if (pending_.size() + bytes.size() < gather_bytes_) {
    if (pending_.size() + bytes.size() > pending_.capacity()) {
      pending_.reserve(std::min(gather_bytes_, 8 * (pending_.size() + bytes.size())));
    }
    pending_ += bytes;
    return {};
  }
  COBBLE_ASSIGN(const auto file, open());
  Pacer* const pacer = scratch_.pacer;
  std::string_view older = pending_;
  for (std::size_t left = (older.size() + bytes.size()) / block_bytes * block_bytes; left > 0;) {
    const bool yielding = pacer != nullptr && pacer->yielding();
    const std::size_t count = std::min(left, yielding ? yielding_write_bytes : most_direct_bytes);
    const std::string_view first = take(older, count);
    const std::string_view second = take(bytes, count - first.size());
    COBBLE_TRY(count >= least_direct_bytes && !scratch_.transient
                   ? file->append_blocks(first, second)
                   : file->WritableFile::append_blocks(first, second));
    // A disk that gathers writes in a cache stalls its reads for as long as a sync takes to empty
    // it.
    COBBLE_TRY(yielding ? file->sync() : Result<void>());
    written_ += count;
    left -= count;
    COBBLE_TRY(pacer != nullptr ? pacer->pause() : Result<void>());
  }
  pending_.erase(0, pending_.size() - older.size());
  pending_ += bytes;
  return {};
}

Result<ScratchPath> BulkFile::finish() {
  COBBLE_ASSIGN(const auto file, open());
  COBBLE_TRY(file->append(pending_));
  if (!scratch_.transient) {
    file->start_writeback();
  }
  return std::move(path_);
}

}  // namespace cobble

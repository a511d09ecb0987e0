#include "disk/scratch.hpp"

#include <cobble/limits.hpp>

#include "base/errors.hpp"
#include "base/random.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace cobble {
namespace {

std::uint64_t reserve_bytes(Reserve spared) {
  return (spared == Reserve::all ? 48 : 24) * mebibyte;
}

}  // namespace

ScratchPath::ScratchPath(FileSystem& files, const Path& directory)
    : files_(&files), path_(directory / ("cobble-" + random_name())) {}

ScratchPath::ScratchPath(ScratchPath&& other) noexcept
    : files_(std::exchange(other.files_, nullptr)), path_(std::move(other.path_)) {}

ScratchPath::~ScratchPath() {
  if (files_ != nullptr) {
    std::ignore = files_->remove(path_);  // A store clears its scratch directory when it opens.
  }
}

Result<std::uint64_t> ScratchSpace::room(Reserve spared) const {
  COBBLE_ASSIGN(const std::uint64_t free, files.free_bytes(directory));
  return free - std::min(free, reserve_bytes(spared));
}

Result<void> ScratchSpace::require_room(std::uint64_t bytes, Reserve spared) const {
  const std::uint64_t reserve = reserve_bytes(spared);
  COBBLE_ASSIGN(const std::uint64_t free, files.free_bytes(directory));
  if (free < bytes + reserve) {
    return fail(ErrorCode::disk_full,
                "the disk of {} is full: {} bytes are free, {} are needed, and {} MiB are kept in "
                "reserve",
                directory.string(), free, bytes, reserve / mebibyte);
  }
  return {};
}

Result<ScratchSpace> temporary_space() {
  std::error_code error;
  Path directory = std::filesystem::temp_directory_path(error);
  if (error) {
    return system_error(error.value(), "cannot use the directory for temporary files (TMPDIR)");
  }
  return ScratchSpace{
      .files = real_file_system(), .directory = std::move(directory), .transient = true};
}

}  // namespace cobble

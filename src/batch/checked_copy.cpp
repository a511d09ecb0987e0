#include "batch/checked_copy.hpp"

namespace cobble {

Result<void> CheckedCopy::append(std::string_view bytes) {
  if (file_.size() + bytes.size() > room_until_) {
    const std::uint64_t room = std::max<std::uint64_t>(bytes.size(), 4 * mebibyte);
    COBBLE_TRY(scratch_.require_room(room));
    room_until_ = file_.size() + room;
  }
  check_.add(bytes);
  return file_.append(bytes);
}

Result<ScratchPath> CheckedCopy::finish() {
  COBBLE_TRY(check_.finish());
  COBBLE_ASSIGN(ScratchPath path, file_.finish());
  COBBLE_TRY(BatchFile::open(scratch_.files, path.path()));
  return path;
}

}  // namespace cobble

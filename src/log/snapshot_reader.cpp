#include "log/snapshot_reader.hpp"

#include <algorithm>

namespace cobble {
namespace {

constexpr std::uint64_t piece_bytes = mebibyte;
constexpr std::size_t most_open = 4;

}  // namespace

Result<SnapshotReader::File> SnapshotReader::open(std::string_view object) {
  std::unique_lock lock(mutex_);
  if (const auto found = std::ranges::find(open_, object, &decltype(open_)::value_type::first);
      found != open_.end()) {
    return found->second;
  }
  lock.unlock();
  COBBLE_ASSIGN(const ScratchPath copy, truth_.objects.get(object, truth_.scratch));
  COBBLE_ASSIGN(File file, truth_.scratch.files.open(copy.path(), ReadMode::buffered));
  lock.lock();
  open_.emplace_front(object, file);
  open_.resize(std::min(open_.size(), most_open));
  return file;
}

Result<std::string> SnapshotReader::read(std::string_view snapshot, std::string_view object,
                                         std::uint64_t offset) {
  COBBLE_TRY(truth_.catalog.use_snapshot(snapshot, object));
  COBBLE_ASSIGN(const File file, open(object));
  const std::uint64_t left = file->size() - std::min(offset, file->size());
  if (left <= piece_bytes) {
    const std::lock_guard lock(mutex_);
    open_.remove_if([&](const auto& entry) { return entry.first == object; });
  }
  return file->read_string(offset, std::min(left, piece_bytes));
}

}  // namespace cobble

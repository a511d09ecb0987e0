#include "replica/small_values.hpp"

#include <cobble/limits.hpp>

#include <algorithm>

namespace cobble {
namespace {

constexpr std::uint64_t part_bytes = 16 * mebibyte;
/// Only the pieces that hold small values are read, since those may be few among large ones.
constexpr std::uint64_t piece_bytes = 8 * kibibyte;
constexpr std::size_t unread = SIZE_MAX;

bool has_small_bytes(const DirectoryEntry* entry) {
  return entry->value && entry->value->is_small() && entry->value->stored_size > 0;
}

}  // namespace

std::vector<std::vector<const DirectoryEntry*>> SmallValues::group(const BatchFile& file) {
  std::vector<std::vector<const DirectoryEntry*>> groups(
      (file.summary().directory_offset / part_bytes) + 1);
  for (const DirectoryEntry& entry : file.entries()) {
    groups[has_small_bytes(&entry) ? entry.value->offset / part_bytes : 0].push_back(&entry);
  }
  return groups;
}

Result<void> SmallValues::load(const BatchFile& file, Entries group) {
  const auto some = std::ranges::find_if(group, has_small_bytes);
  if (some == group.end()) {
    return {};
  }
  const std::uint64_t start = (*some)->value->offset / part_bytes * part_bytes;
  // The last value may reach into the next part.
  const std::uint64_t size =
      std::min(part_bytes + piece_bytes, file.summary().directory_offset - start);
  first_piece_ = start / piece_bytes;
  places_.assign((size / piece_bytes) + 2, unread);
  for (const DirectoryEntry* const entry : group) {
    if (has_small_bytes(entry)) {
      const std::uint64_t offset = entry->value->offset - start;
      places_[offset / piece_bytes] = 0;
      places_[(offset + entry->value->stored_size - 1) / piece_bytes] = 0;
    }
  }
  bytes_.resize(std::min<std::uint64_t>(size, std::ranges::count(places_, 0) * piece_bytes));
  std::size_t filled = 0;
  for (std::size_t piece = 0; piece < places_.size(); ++piece) {
    const std::uint64_t from = piece * piece_bytes;
    const std::size_t place = filled;
    for (; places_[piece] != unread; ++piece, filled += piece_bytes) {
      places_[piece] = filled;
    }
    if (filled > place) {
      const std::size_t count = std::min<std::uint64_t>(filled - place, size - from);
      COBBLE_TRY(file.file().read(start + from, std::span(bytes_).subspan(place, count), count));
    }
  }
  return {};
}

std::string_view SmallValues::of(const DirectoryEntry& entry) const {
  if (!entry.value || !has_small_bytes(&entry)) {
    return {};
  }
  const std::uint64_t offset = entry.value->offset;
  return std::string_view(bytes_).substr(
      places_[(offset / piece_bytes) - first_piece_] + (offset % piece_bytes),
      entry.value->stored_size);
}

}  // namespace cobble

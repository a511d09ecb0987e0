#include "log/duplicate_finder.hpp"

#include "base/merge_heads.hpp"

#include <algorithm>
#include <deque>
#include <tuple>

namespace cobble {

bool disagree(const std::optional<StoredValue>& left, const std::optional<StoredValue>& right) {
  return left && right ? !left->same_content(*right) : left.has_value() != right.has_value();
}

/// Walks through one section.
class DuplicateFinder::Cursor {
 public:
  Cursor(const ReadableFile& file, Section section) : file_(file), unread_(section) {}

  /// False at the end.
  Result<bool> advance() {
    constexpr std::size_t longest_record = max_key_bytes + 128;
    if (rest_.size() < longest_record && unread_.start < unread_.end) {
      const std::size_t count = std::min(2 * longest_record, unread_.end - unread_.start);
      COBBLE_ASSIGN(const std::string more, file_.read_string(unread_.start, count));
      unread_.start += count;
      buffer_ = std::string(rest_) + more;
      rest_ = buffer_;
    }
    if (rest_.empty()) {
      return false;
    }
    ByteReader reader(rest_);
    entry.key = reader.sized();
    COBBLE_ASSIGN(entry.value, decode_stored_value(reader));
    origin = {.source = static_cast<std::uint32_t>(reader.varint()), .line = reader.varint()};
    rest_ = reader.rest();
    return true;
  }

  /// Among equal keys, the earlier file comes first.
  [[nodiscard]] auto order() const { return std::tie(entry.key, unread_.end); }

  DirectoryEntry entry;
  Origin origin;

 private:
  const ReadableFile& file_;
  Section unread_;
  std::string buffer_;
  std::string_view rest_;
};

Result<void> DuplicateFinder::add(std::uint32_t partition, const RecordRun& records) {
  if (!file_) {
    COBBLE_ASSIGN(file_, files_.create(path_.path()));
  }
  std::string encoded;
  for (const RecordRun::Entry& entry : records.entries) {
    encode_entry(encoded, {.key = records.key(entry), .value = entry.value});
    put_varint(encoded, entry.origin.source);
    put_varint(encoded, entry.origin.line);
  }
  sections_[partition].push_back({.start = size_, .end = size_ + encoded.size()});
  size_ += encoded.size();
  return file_->append(encoded);
}

Result<void> DuplicateFinder::check(const Report& report) const {
  if (!file_) {
    return {};
  }
  COBBLE_ASSIGN(const auto file, files_.open(path_.path(), ReadMode::buffered));
  for (const auto& [partition, sections] : sections_) {
    std::deque<Cursor> cursors;
    MergeHeads<Cursor> heads;
    for (const Section& section : sections) {
      COBBLE_TRY(heads.advance(cursors.emplace_back(*file, section)));
    }
    while (heads.size() > 1) {
      Cursor& first = heads.take_first();
      const Cursor& second = heads.first();
      if (first.entry.key == second.entry.key && disagree(first.entry.value, second.entry.value)) {
        return report(first.entry.key, first.origin, second.origin);
      }
      COBBLE_TRY(heads.advance(first));
    }
  }
  return {};
}

}  // namespace cobble

#include "disk/external_sort.hpp"

#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "base/merge_heads.hpp"

#include <algorithm>
#include <deque>
#include <tuple>

namespace cobble {
namespace {

constexpr std::size_t read_bytes = 256 * kibibyte;
constexpr std::size_t write_bytes = mebibyte;

/// Walks through a run, in which each record is two u32 sizes, its key and its payload. It holds
/// only the key, so that large payloads are in memory one at a time.
class Cursor {
 public:
  Cursor(std::unique_ptr<ReadableFile> file, std::size_t age) : file_(std::move(file)), age_(age) {}

  /// False at the end. The last record's payload must have been read.
  Result<bool> advance() {
    if (offset_ == file_->size()) {
      return false;
    }
    COBBLE_TRY(read(2 * sizeof(std::uint32_t), key_));
    ByteReader sizes(key_);
    const auto key_bytes = sizes.fixed<std::uint32_t>();
    payload_bytes_ = sizes.fixed<std::uint32_t>();
    COBBLE_TRY(read(key_bytes, key_));
    return true;
  }

  [[nodiscard]] const std::string& key() const { return key_; }
  Result<void> read_payload(std::string& payload) { return read(payload_bytes_, payload); }
  [[nodiscard]] auto order() const { return std::tie(key_, age_); }

 private:
  Result<void> read(std::size_t count, std::string& out) {
    out.clear();
    while (out.size() < count) {
      if (unread_.empty()) {
        buffer_.resize(std::clamp<std::uint64_t>(file_->size() - offset_, 1, read_bytes));
        COBBLE_TRY(file_->read(offset_, buffer_, buffer_.size()));
        unread_ = buffer_;
      }
      const std::string_view piece = unread_.substr(0, count - out.size());
      out += piece;
      unread_.remove_prefix(piece.size());
      offset_ += piece.size();
    }
    return {};
  }

  std::unique_ptr<ReadableFile> file_;
  std::size_t age_;
  std::uint64_t offset_ = 0;
  std::string buffer_;
  std::string_view unread_;
  std::string key_;
  std::size_t payload_bytes_ = 0;
};

}  // namespace

ExternalSort::ExternalSort(ScratchSpace scratch, SortLimits limits)
    : scratch_(std::move(scratch)), limits_(std::move(limits)) {}

Result<void> ExternalSort::add(std::string_view key, std::string_view payload) {
  const std::size_t half = limits_.memory_bytes / 2;
  auto& [bytes, held] = filling_;
  const std::size_t needed = key.size() + payload.size() + ((held.size() + 1) * sizeof(Held));
  if (!held.empty() && bytes.size() + needed > half) {
    COBBLE_TRY(begin_spill());
  }
  bytes.reserve(half);  // Growing would hold two copies for a moment.
  std::array<char, sizeof(Held::head)> padded{};
  key.copy(padded.data(), padded.size());
  ByteReader head({padded.data(), padded.size()});
  held.push_back({.head = {head.ordered<std::uint64_t>(), head.ordered<std::uint64_t>()},
                  .offset = bytes.size(),
                  .key_bytes = static_cast<std::uint32_t>(key.size()),
                  .payload_bytes = static_cast<std::uint32_t>(payload.size())});
  bytes.append(key).append(payload);
  if (bytes.size() > half) {  // Two such records must not be in memory at once.
    COBBLE_TRY(begin_spill());
    COBBLE_TRY(spiller_.wait());
    std::string().swap(spilling_.bytes);
  }
  return {};
}

Result<void> ExternalSort::drain(const Visitor& visit) {
  COBBLE_TRY(spiller_.wait());
  if (runs_.empty()) {
    return filling_.drain(visit);
  }
  std::swap(filling_, spilling_);
  COBBLE_TRY(spilling_.held.empty() ? Result<void>() : spill());
  std::string().swap(filling_.bytes);
  std::string().swap(spilling_.bytes);
  return merge(runs_, visit);
}

Result<void> ExternalSort::Heap::drain(const Visitor& visit) {
  const std::string_view all = bytes;
  const auto key = [all](const Held& one) { return all.substr(one.offset, one.key_bytes); };
  // An empty record has the offset of the next.
  const auto order = [&](const Held& one) {
    return std::tuple(key(one), one.offset, one.payload_bytes);
  };
  std::ranges::sort(held, [&](const Held& left, const Held& right) {
    if (left.head[0] != right.head[0]) {
      return left.head[0] < right.head[0];
    }
    return left.head[1] != right.head[1] ? left.head[1] < right.head[1]
                                         : order(left) < order(right);
  });
  for (std::size_t index = 0; index < held.size(); ++index) {
    // In this order, small records would each wait for memory.
    const auto later = all.substr(held[std::min(index + 8, held.size() - 1)].offset, 256);
    for (std::size_t line = 0; line < later.size(); line += 64) {
      __builtin_prefetch(&later[line]);
    }
    const Held& next = held[index];
    COBBLE_TRY(visit(key(next), all.substr(next.offset + next.key_bytes, next.payload_bytes)));
  }
  held.clear();
  bytes.clear();
  return {};
}

Result<void> ExternalSort::begin_spill() {
  COBBLE_TRY(spiller_.wait());
  std::swap(filling_, spilling_);
  return spiller_.start([this] { return spill(); });
}

Result<void> ExternalSort::spill() {
  COBBLE_ASSIGN(ScratchPath sorted,
                write_run([this](const Visitor& visit) { return spilling_.drain(visit); }));
  runs_.push_back({std::move(sorted), 0});
  while (runs_.size() >= limits_.runs_at_once) {
    const auto latest = std::span(runs_).last(limits_.runs_at_once);
    const unsigned merges = latest.front().merges;
    if (merges != latest.back().merges) {
      break;
    }
    COBBLE_ASSIGN(ScratchPath merged,
                  write_run([&](const Visitor& visit) { return merge(latest, visit); }));
    for (std::size_t count = 0; count < limits_.runs_at_once; ++count) {
      runs_.pop_back();
    }
    runs_.push_back({std::move(merged), merges + 1});
  }
  return {};
}

Result<ScratchPath> ExternalSort::write_run(
    const std::function<Result<void>(const Visitor&)>& source) const {
  ScratchPath path = scratch_.new_path();
  COBBLE_ASSIGN(const auto file, scratch_.files.create(path.path()));
  std::string buffer;
  const auto flush = [&]() -> Result<void> {
    if (abandoned_ || limits_.stop.stop_requested()) {
      return fail(ErrorCode::cancelled, "the sort was cancelled");
    }
    COBBLE_TRY(scratch_.require_room(buffer.size()));
    COBBLE_TRY(file->append(buffer));
    buffer.clear();
    return {};
  };
  COBBLE_TRY(source([&](std::string_view key, std::string_view payload) {
    put_fixed(buffer, static_cast<std::uint32_t>(key.size()));
    put_fixed(buffer, static_cast<std::uint32_t>(payload.size()));
    buffer.append(key).append(payload);
    return buffer.size() < write_bytes ? Result<void>() : flush();
  }));
  COBBLE_TRY(flush());
  return path;
}

Result<void> ExternalSort::merge(std::span<const Run> runs, const Visitor& visit) const {
  MergeHeads<Cursor> heads;
  std::deque<Cursor> cursors;
  for (const Run& run : runs) {
    COBBLE_ASSIGN(auto file, scratch_.files.open(run.file.path(), ReadMode::buffered));
    COBBLE_TRY(heads.advance(cursors.emplace_back(std::move(file), cursors.size())));
  }
  for (std::string payload; heads.size() > 0;) {
    Cursor& first = heads.take_first();
    COBBLE_TRY(first.read_payload(payload));
    COBBLE_TRY(visit(first.key(), payload));
    COBBLE_TRY(heads.advance(first));
  }
  return {};
}

}  // namespace cobble

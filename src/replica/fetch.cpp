#include "replica/fetch.hpp"

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "batch/codec.hpp"
#include "types/accumulation.hpp"

#include <algorithm>
#include <ranges>

namespace cobble {
namespace {

/// A read of very many keys goes in waves, so that it holds few descriptors.
constexpr std::size_t most_pinned_files = 64;
/// More lookups than this would hold up a thread that must not wait.
constexpr std::size_t most_keys_without_waiting = 256;
constexpr std::size_t most_merged_without_waiting = 16;

}  // namespace

Fetch::Fetch(ReadContext context, std::shared_ptr<const LocalVersion> version, const Query& query,
             Answer answer, std::span<const Cache::Miss> misses)
    : context_(context),
      version_(std::move(version)),
      options_(query.options),
      operation_(query.operation),
      answer_(std::move(answer)),
      range_pending_(query.range.has_value()) {
  if (query.range) {
    range_ = {*query.range, std::string(query.range->start), std::string(query.range->end)};
  } else {
    want(query.keys, misses);
  }
}

void Fetch::want(std::span<const std::string_view> keys, std::span<const Cache::Miss> misses) {
  for (const Cache::Miss& miss : misses) {
    key_bytes_ += keys[miss.index];
  }
  wanted_.reserve(misses.size());
  unlocated_.reserve(misses.size());
  std::size_t offset = 0;
  for (const Cache::Miss& miss : misses) {
    const auto key = std::string_view(key_bytes_).substr(offset, keys[miss.index].size());
    offset += key.size();
    const std::uint32_t partition =
        range_ ? range_->bounds.partition : partition_of(key, version_->version.options.partitions);
    unlocated_.push_back(
        &wanted_.emplace_back(Wanted{.miss = miss, .key = key, .partition = partition}));
  }
  unsettled_ = misses.size();
  bytes_ = answer_.cached_bytes();
}

Fetch::Next Fetch::advance(Waiting waiting) {
  reading_.clear();
  reads_.clear();
  pinned_files_.clear();
  if (range_pending_) {
    if (const Result<bool> listed = list_range(waiting); !listed) {
      fail_whole(listed.error());
    } else if (!*listed) {
      return Next::advance_waiting;
    }
  }
  while (!ended() && (!unlocated_.empty() || !unread_.empty())) {
    if (!unlocated_.empty()) {
      locate(waiting);
    }
    if (unlocated_.empty() && !unread_.empty() && !ended()) {
      if (!take_turn(unread_.size())) {
        return Next::await_turn;
      }
      prepare_reads(waiting);
    }
    if (!reads_.empty()) {
      return Next::read;
    }
    if (waiting == Waiting::forbidden && (!unlocated_.empty() || !unread_.empty())) {
      return Next::advance_waiting;
    }
  }
  return Next::finish;
}

bool Fetch::is_cached(std::uint64_t most_bytes) {
  const Result<bool> listed = list_range(Waiting::forbidden);
  return listed && *listed && wanted_.empty() && bytes_ <= most_bytes;
}

Result<std::vector<std::string>> Fetch::keys_in_range(std::string_view partition) {
  const KeyRange& bounds = range_->bounds;
  const std::uint64_t most_bytes = std::min(bounds.max_bytes, context_.max_read_bytes);
  std::vector<std::string> keys;
  std::uint64_t bytes = 0;
  COBBLE_TRY(context_.replica.index().scan(
      partition, range_->start, [&](std::string_view key, std::string_view record) -> Result<bool> {
        COBBLE_ASSIGN(const Location location, decode_location(record));
        bytes += key.size() + location.value.plain_size;
        if ((!range_->end.empty() && key >= range_->end) ||
            (!keys.empty() && bytes > context_.max_read_bytes)) {
          return false;
        }
        keys.emplace_back(key);
        // The cache may be filled only from a lookup that follows its miss.
        if (!options_.fill_cache) {
          range_->records.emplace_back(record);
        }
        return keys.size() < bounds.max_keys && bytes < most_bytes;
      }));
  return keys;
}

Result<bool> Fetch::list_range(Waiting waiting) {
  const std::uint32_t number = range_->bounds.partition;
  const LocalPartition& partition = version_->partitions[number];
  const std::uint64_t generation = partition.generation();
  const std::string prefix =
      index_key(IndexKind::record, PartitionId{version_->version.id, number});
  Accumulation::Listing listing{.operation = operation_};
  if (const Accumulation* const type = accumulation_of(version_->version.options)) {
    COBBLE_ASSIGN(const bool whole, context_.replica.index().walk(
                                        prefix, waiting, [&](KeyCursor& keys) -> Result<void> {
                                          COBBLE_ASSIGN(listing, type->list(operation_, keys));
                                          return {};
                                        }));
    if (!whole ||
        (waiting == Waiting::forbidden && listing.keys.size() > most_merged_without_waiting)) {
      return false;
    }
  } else if (waiting == Waiting::forbidden) {
    return false;
  } else {
    COBBLE_ASSIGN(listing.keys, keys_in_range(prefix));
  }
  if (!partition.ready_since(generation)) {
    return unready(number);
  }
  const auto views = std::ranges::to<std::vector<std::string_view>>(listing.keys);
  const std::lock_guard lock(mutex_);
  if (!finished_) {
    want(views, answer_.begin(context_.replica.cache(), version_->version.id, views));
    range_keys_ = std::move(listing.keys);
    operation_ = std::move(listing.operation);
    range_pending_ = false;
  }
  return true;
}

void Fetch::look_up(Waiting waiting, const Index::Report& report) {
  if (range_ && !range_->records.empty()) {
    const std::vector<std::string> records = std::exchange(range_->records, {});
    for (std::size_t at = 0; at < unlocated_.size(); ++at) {
      report(at, std::optional<std::string_view>(records[unlocated_[at]->miss.index]));
    }
    return;
  }
  std::vector<std::string> keys;
  keys.reserve(unlocated_.size());
  for (const Wanted* const wanted : unlocated_) {
    keys.push_back(index_key(IndexKind::record,
                             PartitionId{version_->version.id, wanted->partition}, wanted->key));
  }
  context_.replica.index().get(keys, waiting, report);
}

void Fetch::locate(Waiting waiting) {
  if (waiting == Waiting::forbidden && unlocated_.size() > most_keys_without_waiting) {
    return;
  }
  unread_.reserve(unlocated_.size());
  for (Wanted* const wanted : unlocated_) {
    wanted->generation = version_->partitions[wanted->partition].generation();
  }
  look_up(waiting, [this](std::size_t at, const Index::Lookup& lookup) {
    Wanted& wanted = *std::exchange(unlocated_[at], nullptr);
    if (const auto taken = take_location(wanted, lookup); !taken) {
      give_up(wanted, taken.error());
    }
  });
  std::erase(unlocated_, nullptr);
  if (const auto allowed = check_read_size(bytes_, context_.max_read_bytes); !allowed) {
    fail_whole(allowed.error());
  }
}

Result<void> Fetch::take_location(Wanted& wanted, const Index::Lookup& lookup) {
  const Location vanished = std::exchange(wanted.location, {});
  bytes_ -= vanished.value.plain_size;
  if (!version_->partitions[wanted.partition].ready_since(wanted.generation)) {
    return unready(wanted.partition);
  }
  COBBLE_ASSIGN(const std::optional<std::string_view> record, lookup);
  if (!record) {
    COBBLE_ASSIGN(Cache::Reservation empty, reserve(wanted, {}));
    settle(wanted, std::move(empty.pin), std::nullopt);
    return {};
  }
  COBBLE_ASSIGN(wanted.location, decode_location(*record));
  bytes_ += wanted.location.value.plain_size;
  if (bytes_ > context_.max_read_bytes) {
    return {};  // The whole read is about to fail.
  }
  if (wanted.location.value.is_small()) {
    return take_stored(wanted, wanted.location.small);
  }
  if (wanted.location.file == vanished.file) {
    return fail(ErrorCode::corrupt, "the file is missing");
  }
  unread_.push_back(&wanted);
  return {};
}

void Fetch::prepare_reads(Waiting waiting) {
  LocalFiles& files = context_.replica.files();
  reading_.reserve(unread_.size());
  reads_.reserve(unread_.size());
  for (Wanted*& wanted : unread_) {
    const FileId id = wanted->location.file;
    auto pinned = std::ranges::find(pinned_files_, id, &decltype(pinned_files_)::value_type::first);
    if (pinned == pinned_files_.end()) {
      if (pinned_files_.size() == most_pinned_files) {
        continue;
      }
      Result<LocalFiles::Handle> file = files.find_open(id);
      if (!*file && waiting == Waiting::forbidden) {
        continue;
      }
      if (!*file) {
        file = files.open(id);
      }
      if (!file && file.error().code == ErrorCode::not_found) {
        unlocated_.push_back(std::exchange(wanted, nullptr));  // A compaction has moved the value.
        continue;
      }
      if (!file) {
        give_up(*std::exchange(wanted, nullptr), file.error());
        continue;
      }
      pinned = pinned_files_.emplace(pinned, id, std::move(*file));
    }
    if (const auto prepared = prepare_read(*wanted, *pinned->second); !prepared) {
      give_up(*wanted, prepared.error());
    }
    wanted = nullptr;
  }
  std::erase(unread_, nullptr);
}

Result<void> Fetch::prepare_read(Wanted& wanted, const ReadableFile& file) {
  const StoredValue& value = wanted.location.value;
  const std::size_t lead = value.offset % file.alignment();
  const std::size_t needed = lead + value.stored_size;
  COBBLE_ASSIGN(wanted.stored,
                reserve(wanted, {.bytes = round_up(needed, file.alignment()),
                                 .alignment = std::max(file.alignment(), value_alignment),
                                 .cacheable = value.codec == Codec::plain}));
  reads_.push_back({&file, value.offset - lead, wanted.stored.buffer, needed});
  reading_.push_back(&wanted);
  return {};
}

void Fetch::on_read(std::size_t index, const Result<void>& outcome) {
  const DiskRead& read = reads_[index];
  Wanted& wanted = *reading_[index];
  context_.counters.disk_reads.add();
  context_.counters.disk_bytes.add(read.buffer.size());
  const std::size_t size = wanted.location.value.stored_size;
  const Result<void> taken =
      outcome ? take_stored(wanted, {&read.buffer[read.needed - size], size}) : outcome;
  if (!taken) {
    give_up(wanted, taken.error());
  }
}

Result<void> Fetch::take_stored(Wanted& wanted, std::string_view stored) {
  const StoredValue& value = wanted.location.value;
  Pin read_into = std::move(wanted.stored.pin);
  COBBLE_TRY(check_stored(value, stored));
  if (read_into && value.codec == Codec::plain) {
    settle(wanted, std::move(read_into), stored);
    return {};
  }
  const std::size_t alignment = value.plain_size > small_value_bytes ? value_alignment : 8;
  COBBLE_ASSIGN(Cache::Reservation plain,
                reserve(wanted, {.bytes = value.plain_size, .alignment = alignment}));
  COBBLE_TRY(decode_value(value, stored, plain.buffer));
  settle(wanted, std::move(plain.pin), std::string_view(plain.buffer.data(), plain.buffer.size()));
  return {};
}

Result<Cache::Reservation> Fetch::reserve(const Wanted& wanted, Cache::Shape shape) {
  shape.cacheable = shape.cacheable && options_.fill_cache;
  return context_.replica.cache()->reserve(version_->version.id, wanted.key, wanted.miss, shape);
}

Error Fetch::unready(std::uint32_t partition) const {
  return fail(ErrorCode::unavailable, "partition {} of table {} is not ready; its status says why",
              partition, quote(version_->version.table));
}

void Fetch::settle(const Wanted& wanted, Pin pin, std::optional<std::string_view> value) {
  Cache::fill(pin, wanted.miss, value);
  const std::lock_guard lock(mutex_);
  if (!finished_) {
    answer_.settle(wanted.miss.index, std::move(pin));
    --unsettled_;
  }
}

void Fetch::give_up(Wanted& wanted, const Error& error) {
  context_.counters.failed_keys.add();
  Error cause = error;
  const FileId file = wanted.location.file;
  if (file != FileId{} && error.code == ErrorCode::corrupt) {
    cause = error.within("batch file " + context_.replica.files().path_of(file).string());
    context_.replica.files().report_damage(file, cause);
  }
  if (!options_.partial) {
    fail_whole(cause.within("cannot read key " + quote(wanted.key)));
  }
  const std::lock_guard lock(mutex_);
  --unsettled_;
}

void Fetch::fail_whole(const Error& error) {
  const std::lock_guard lock(mutex_);
  if (!error_) {
    error_ = error;
  }
}

bool Fetch::ended() {
  const std::lock_guard lock(mutex_);
  return finished_ || error_;
}

Result<Values> Fetch::finish() {
  std::unique_lock lock(mutex_);
  finished_ = true;
  if (error_) {
    return *error_;
  }
  if (range_pending_ || (unsettled_ > 0 && !options_.partial)) {
    return fail(ErrorCode::timed_out, "the read did not finish within its deadline of {} ms",
                options_.deadline.value_or(std::chrono::milliseconds(0)).count());
  }
  lock.unlock();  // With `finished_` set, nothing else touches the answer.
  return std::move(answer_).finish(*version_, operation_, std::move(range_keys_));
}

}  // namespace cobble

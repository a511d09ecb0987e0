#include "replica/index.hpp"

#include <cobble/limits.hpp>

#include "base/errors.hpp"
#include "base/threads.hpp"
#include "disk/descriptor.hpp"
#include "types/accumulation.hpp"

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/table.h>
#include <rocksdb/version.h>
#include <rocksdb/write_batch.h>

#include <algorithm>
#include <numeric>

namespace cobble {
namespace {

Result<void> checked(const rocksdb::Status& status) {
  if (status.ok()) {
    return {};
  }
  ErrorCode code = ErrorCode::io;
  if (status.IsCorruption()) {
    code = ErrorCode::corrupt;
  } else if (status.IsNoSpace()) {
    code = ErrorCode::disk_full;
  }
  return fail(code, "index: {}", status.ToString());
}

/// The first key after all that have this prefix, which starts with a letter.
std::string end_of(std::string_view prefix) {
  std::string end(prefix.substr(0, prefix.find_last_not_of('\xff') + 1));
  end.back() = static_cast<char>(end.back() + 1);
  return end;
}

rocksdb::Options options_for(std::uint64_t cache_bytes) {
  rocksdb::BlockBasedTableOptions table;
  table.format_version = 5;  // Every RocksDB that Cobble builds with reads it.
  table.block_cache = rocksdb::NewLRUCache(cache_bytes);
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  table.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinaryAndHash;
  // Filters and block indexes grow with the data, so they too must live in the cache, in pieces.
  table.cache_index_and_filter_blocks = true;
  table.pin_l0_filter_and_index_blocks_in_cache = true;
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  table.partition_filters = true;

  rocksdb::Options options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.create_if_missing = true;
  options.compression = rocksdb::kNoCompression;  // Hashes and checksums are most of it.
  options.write_buffer_size = 16 * mebibyte;
  options.max_write_buffer_number = 3;
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  options.level_compaction_dynamic_level_bytes = true;
  options.max_open_files = static_cast<int>(descriptor_limit() / 8);
  options.allow_fallocate = false;
  options.max_manifest_file_size = 4 * mebibyte;
  options.info_log_level = rocksdb::WARN_LEVEL;
  options.max_log_file_size = mebibyte;
  options.keep_log_file_num = 2;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  return options;
}

rocksdb::ReadOptions read_options(Waiting waiting) {
  rocksdb::ReadOptions options;
  if (waiting == Waiting::forbidden) {
    options.read_tier = rocksdb::kBlockCacheTier;
    // The pieces of a file's block index are read whatever the tier, but not past a deadline.
    options.deadline = std::chrono::microseconds(1);
  }
  return options;
}

class PrefixCursor final : public KeyCursor {
 public:
  PrefixCursor(rocksdb::DB& database, std::string_view prefix, Waiting waiting = Waiting::allowed)
      : prefix_(prefix),
        steps_left_(waiting == Waiting::allowed ? SIZE_MAX : most_steps_without_waiting) {
    rocksdb::ReadOptions options = read_options(waiting);
    options.iterate_upper_bound = &bound_;
    iterator_.reset(database.NewIterator(options));
  }

  std::optional<std::string_view> seek(std::string_view at_least) override {
    if (failure_.ok()) {
      iterator_->Seek(std::string(prefix_).append(at_least));
    }
    return key();
  }
  std::optional<std::string_view> next() override {
    if (failure_.ok() && iterator_->Valid()) {
      iterator_->Next();
    }
    return key();
  }
  [[nodiscard]] std::string_view value() const { return iterator_->value().ToStringView(); }
  /// A failure looks like the end, so this must be asked afterwards.
  [[nodiscard]] const rocksdb::Status& status() const { return failure_; }

 private:
  std::optional<std::string_view> key() {
    if (failure_.ok() && steps_left_-- == 0) {
      failure_ = rocksdb::Status::Incomplete();
    } else if (failure_.ok() && !iterator_->Valid()) {
      failure_ = iterator_->status();
    }
    if (!failure_.ok() || !iterator_->Valid()) {
      return std::nullopt;
    }
    return iterator_->key().ToStringView().substr(prefix_.size());
  }

  /// A caller that may not wait is on a network thread.
  static constexpr std::size_t most_steps_without_waiting = 256;

  std::string_view prefix_;
  std::size_t steps_left_;
  std::string end_ = end_of(prefix_);
  rocksdb::Slice bound_{end_};
  std::unique_ptr<rocksdb::Iterator> iterator_;
  rocksdb::Status failure_;
};

}  // namespace

IndexBatch::IndexBatch() : batch_(std::make_unique<rocksdb::WriteBatch>()) {}

IndexBatch::~IndexBatch() = default;

void IndexBatch::put(std::string_view key, std::string_view value) { batch_->Put(key, value); }

void IndexBatch::remove(std::string_view key) { batch_->Delete(key); }

void IndexBatch::remove_prefix(std::string_view prefix) {
  batch_->DeleteRange(prefix, end_of(prefix));
}

Result<std::unique_ptr<Index>> Index::open(const std::filesystem::path& directory,
                                           std::uint64_t cache_bytes) {
  std::unique_ptr<rocksdb::DB> database;
  rocksdb::Status status;
  // RocksDB's threads inherit this one's signal mask, and so leave the host's signals alone.
  start_thread("cobble-open", [&](std::stop_token) {
#if ROCKSDB_MAJOR >= 10
    status = rocksdb::DB::Open(options_for(cache_bytes), directory, &database);
#else
    rocksdb::DB* opened = nullptr;
    status = rocksdb::DB::Open(options_for(cache_bytes), directory, &opened);
    database.reset(opened);
#endif
  }).join();
  COBBLE_TRY(checked(status));
  return std::make_unique<Index>(std::move(database));
}

Index::Index(std::unique_ptr<rocksdb::DB> database) : database_(std::move(database)) {}

Index::~Index() = default;

Result<void> Index::write(IndexBatch& batch) {
  rocksdb::Status status = database_->Write({}, batch.batch_.get());
  // One failure, such as a full disk, stops all writes until RocksDB is told to resume.
  if (!status.ok() && database_->Resume().ok()) {
    status = database_->Write({}, batch.batch_.get());
  }
  return checked(status);
}

Result<void> Index::sync() { return checked(database_->SyncWAL()); }

Result<void> Index::reclaim(std::string_view prefix) {
  const std::string end = end_of(prefix);
  const rocksdb::Slice from(prefix);
  const rocksdb::Slice to(end);
  rocksdb::CompactRangeOptions options;
  options.exclusive_manual_compaction = false;
  return checked(database_->CompactRange(options, &from, &to));
}

// One by one, because MultiGet gives up at a deadline even if all is in memory.
void Index::get_from_memory(std::span<const std::string> keys, const Report& report) const {
  const rocksdb::ReadOptions options = read_options(Waiting::forbidden);
  rocksdb::PinnableSlice value;
  for (std::size_t index = 0; index < keys.size(); ++index, value.Reset()) {
    const rocksdb::Status status =
        database_->Get(options, database_->DefaultColumnFamily(), keys[index], &value);
    // Some releases answer "not in memory" with an empty value, which we never store.
    if (status.ok() && !value.empty()) {
      report(index, std::optional(value.ToStringView()));
    } else if (status.IsNotFound()) {
      report(index, Lookup(std::nullopt));
    } else {
      return;  // Whoever waits for this key can look up the rest in the same call.
    }
  }
}

void Index::get(std::span<const std::string> keys, Waiting waiting, const Report& report) const {
  if (waiting == Waiting::forbidden) {
    get_from_memory(keys, report);
    return;
  }
  std::vector<std::size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  if (!std::ranges::is_sorted(keys)) {
    std::ranges::sort(order, {},
                      [&](std::size_t index) -> const std::string& { return keys[index]; });
  }
  // Before 9.0, a repeated key and an I/O error together could give a wrong value.
  std::vector<rocksdb::Slice> distinct;
  distinct.reserve(keys.size());
  for (const std::size_t index : order) {
    if (distinct.empty() || distinct.back() != keys[index]) {
      distinct.emplace_back(keys[index]);
    }
  }

  std::vector<rocksdb::PinnableSlice> values(distinct.size());
  std::vector<rocksdb::Status> statuses(distinct.size());
  database_->MultiGet({}, database_->DefaultColumnFamily(), distinct.size(), distinct.data(),
                      values.data(), statuses.data(), /*sorted_input=*/true);

  std::size_t at = 0;
  for (const std::size_t index : order) {
    at += distinct[at] == keys[index] ? 0 : 1;
    if (statuses[at].ok()) {
      report(index, std::optional(values[at].ToStringView()));
    } else {
      report(index,
             statuses[at].IsNotFound() ? Lookup(std::nullopt) : checked(statuses[at]).error());
    }
  }
}

Result<void> Index::scan(std::string_view prefix, std::string_view from,
                         const Visitor& visit) const {
  PrefixCursor cursor(*database_, prefix);
  for (auto key = cursor.seek(from); key; key = cursor.next()) {
    COBBLE_ASSIGN(const bool more, visit(*key, cursor.value()));
    if (!more) {
      break;
    }
  }
  return checked(cursor.status());
}

Result<bool> Index::walk(std::string_view prefix, Waiting waiting,
                         const std::function<Result<void>(KeyCursor&)>& use) const {
  PrefixCursor cursor(*database_, prefix, waiting);
  COBBLE_TRY(use(cursor));
  COBBLE_TRY(waiting == Waiting::allowed ? checked(cursor.status()) : Result<void>());
  return cursor.status().ok();
}

Result<void> Index::verify() const { return checked(database_->VerifyChecksum()); }

}  // namespace cobble

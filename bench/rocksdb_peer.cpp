#include "rocksdb_peer.hpp"

#include "failure.hpp"
#include "host.hpp"

#include <cobble/limits.hpp>

#include <rocksdb/cache.h>
#include <rocksdb/db.h>
#include <rocksdb/sst_file_writer.h>
#include <rocksdb/table.h>
#include <rocksdb/version.h>

#include <algorithm>
#include <memory>

namespace cobble::bench {
namespace {

void require(const rocksdb::Status& status) {
  if (!status.ok()) {
    throw Failure("RocksDB: " + status.ToString());
  }
}

/// The fastest settings found for point reads of keys that exist, which a filter would only slow.
rocksdb::Options tuned_options(const Dataset& dataset, RocksDbCache cache,
                               std::uint64_t cache_bytes) {
  rocksdb::BlockBasedTableOptions table;
  table.checksum = rocksdb::kXXH3;
  table.block_size = 4 * kibibyte;              // A large value has a block to itself.
  table.cache_index_and_filter_blocks = false;  // The index is always in memory, on top.

  rocksdb::Options options;
  if (cache == RocksDbCache::rows) {
    options.row_cache = rocksdb::NewLRUCache(cache_bytes);
    table.no_block_cache = true;
  } else {
    const std::uint64_t block_bytes =
        std::max<std::uint64_t>(table.block_size, dataset.mean_value_bytes());
    table.block_cache = rocksdb::HyperClockCacheOptions(cache_bytes, block_bytes).MakeSharedCache();
  }
  options.create_if_missing = true;
  options.compression = rocksdb::kNoCompression;
  options.use_direct_reads = true;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  return options;
}

std::shared_ptr<rocksdb::DB> open_database(const rocksdb::Options& options,
                                           const std::string& directory) {
#if ROCKSDB_MAJOR >= 10
  std::unique_ptr<rocksdb::DB> database;
#else
  rocksdb::DB* database = nullptr;
#endif
  require(rocksdb::DB::Open(options, directory, &database));
  return std::shared_ptr<rocksdb::DB>(std::exchange(database, nullptr));
}

/// As one sorted file, so that a read has a single index to search.
void fill(rocksdb::DB& database, const Dataset& dataset) {
  std::vector<Key> keys;
  keys.reserve(dataset.records());
  for (std::uint64_t record = 0; record < dataset.records(); ++record) {
    keys.emplace_back(record);
  }
  std::ranges::sort(keys, {}, &Key::text);

  const std::string path = database.GetName() + "-input.sst";
  rocksdb::SstFileWriter writer({}, database.GetOptions());
  require(writer.Open(path));
  for (const Key& key : keys) {
    throw_if_interrupted();
    require(writer.Put(key.text(), dataset.value(key)));
  }
  require(writer.Finish());
  rocksdb::IngestExternalFileOptions ingestion;
  ingestion.move_files = true;
  require(database.IngestExternalFile({path}, ingestion));
}

/// The array form of `MultiGet`, which alone is batched and pins values instead of copying them.
class MultiGet {
 public:
  explicit MultiGet(std::shared_ptr<rocksdb::DB> database) : database_(std::move(database)) {}
  MultiGet(const MultiGet& other) : database_(other.database_) {}

  void operator()(std::span<const std::string_view> keys, const Inspect& inspect) {
    keys_.assign_range(keys);
    pinned_.resize(keys.size());
    statuses_.resize(keys.size());
    database_->MultiGet(options_, database_->DefaultColumnFamily(), keys.size(), keys_.data(),
                        pinned_.data(), statuses_.data());
    values_.clear();
    for (std::size_t index = 0; index < keys.size(); ++index) {
      require(statuses_[index]);
      values_.emplace_back(pinned_[index].ToStringView());
    }
    inspect(values_);
    std::ranges::for_each(pinned_, &rocksdb::PinnableSlice::Reset);
  }

 private:
  std::shared_ptr<rocksdb::DB> database_;
  rocksdb::ReadOptions options_;
  std::vector<rocksdb::Slice> keys_;
  std::vector<rocksdb::PinnableSlice> pinned_;
  std::vector<rocksdb::Status> statuses_;
  std::vector<std::optional<std::string_view>> values_;
};

}  // namespace

std::string rocksdb_version() { return rocksdb::GetRocksVersionAsString(); }

ReadBatch open_rocksdb(const std::string& directory, const Dataset& dataset, RocksDbCache cache,
                       std::uint64_t cache_bytes) {
  const auto database = open_database(tuned_options(dataset, cache, cache_bytes), directory);
  fill(*database, dataset);
  return MultiGet(database);
}

}  // namespace cobble::bench

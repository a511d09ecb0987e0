// RocksDB as a store of whole values, in this process.
#pragma once

#include "dataset.hpp"
#include "local_load.hpp"

#include <string>

namespace cobble::bench {

/// The block cache is what most users run. The row cache answers a hit without the index.
enum class RocksDbCache : std::uint8_t { blocks, rows };

std::string rocksdb_version();

/// Loads a new database. It reads with `O_DIRECT`, so `cache_bytes` is all the memory it has.
ReadBatch open_rocksdb(const std::string& directory, const Dataset& dataset, RocksDbCache cache,
                       std::uint64_t cache_bytes);

}  // namespace cobble::bench

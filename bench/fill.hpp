// Putting a dataset into a store.
#pragma once

#include "dataset.hpp"
#include "protocol.hpp"

#include <cobble/table.hpp>

#include <string>

namespace cobble::bench {

/// Writes the dataset as JSON Lines, and syncs the file so that no writeback disturbs a round.
void write_dataset(const Dataset& dataset, const std::string& path);

/// Imports it, by way of a temporary file below `directory`.
void fill_table(const Table& table, const Dataset& dataset, const std::string& directory);

/// Throws unless it has as many keys as the dataset, and a sample of them is right.
void check_table(const Table& table, const Dataset& dataset);

/// With `MSET`. Several loaders can each take one of equal `shares` of the records.
void fill_redis(const Endpoint& endpoint, const Dataset& dataset, unsigned share = 0,
                unsigned shares = 1);

}  // namespace cobble::bench

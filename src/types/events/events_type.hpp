// The type of an events table: what a node does with its records.
#pragma once

#include "types/accumulation.hpp"
#include "types/table_type.hpp"

namespace cobble::events {

const TableType& events_type();

/// The two halves of a read (listing.cpp), and a compaction (merging.cpp).
Result<Accumulation::Listing> list(std::string_view operation, KeyCursor& keys);
Result<std::string> evaluate(std::string_view operation, const Values& runs);
Result<void> merge(const Accumulation::Merge& job);

}  // namespace cobble::events

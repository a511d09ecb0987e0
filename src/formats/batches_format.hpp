// Imports what `build` wrote. There is nothing to parse: the files are copied and verified.
#pragma once

#include "formats/built_shards.hpp"
#include "formats/importer.hpp"

#include <span>
#include <stop_token>

namespace cobble {

/// Adds its counts to `report`. A failure is signalled through `stop`, which the shards' storage
/// must watch.
Result<void> import_built_shards(std::span<const BuiltShard> shards, const ImportOptions& options,
                                 const ImportTarget& target, std::stop_source stop,
                                 ImportReport& report);

}  // namespace cobble

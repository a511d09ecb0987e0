// What the commands do. Each is written against `Database`, so --url and --data act alike.
#pragma once

#include "cli/settings.hpp"

#include <cstdint>

namespace cobble::cli {

/// Whether a command may make a data directory.
enum class IfMissing : std::uint8_t { fail, create };

/// With the token and the authorities by which it reaches the nodes of a cluster.
StoreOptions store_options_of(const Settings& settings);
Result<Database> open_database(const Settings& settings, IfMissing if_missing = IfMissing::fail);
Result<Table> open_table(const Settings& settings, IfMissing if_missing = IfMissing::fail);

Result<void> import_sources(const Settings& settings);
Result<void> compare_with_sources(const Settings& settings);
Result<void> build_shard(const Settings& settings);

Result<void> get_keys(const Settings& settings);
Result<void> delete_keys(const Settings& settings);
Result<void> export_table(const Settings& settings);

Result<void> create_table(const Settings& settings);
Result<void> drop_table(const Settings& settings);
Result<void> prepare_table(const Settings& settings);
Result<void> rollback_table(const Settings& settings);
Result<void> place_table(const Settings& settings);
Result<void> compact_table(const Settings& settings);

/// Says so when deliveries fail, and tries again.
void deliver_until_stopped(const Pillar& pillar, DeliveryOptions options);

Result<void> back_up(const Settings& settings);
Result<void> restore(const Settings& settings);

std::string tabulate_nodes(const std::vector<NodeInfo>& nodes);
Result<void> list_tables(const Settings& settings);
Result<void> show_status(const Settings& settings);
/// Fails if there are any. The report counts `records` in `files`, which these words name.
Result<void> print_findings(const Settings& settings, const VerifyReport& report,
                            std::string_view record, std::string_view file);
Result<void> verify(const Settings& settings);

}  // namespace cobble::cli

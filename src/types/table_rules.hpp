// What a table accepts: names, settings, keys and sizes.
#pragma once

#include <cobble/result.hpp>
#include <cobble/table_options.hpp>

#include <string_view>

namespace cobble {

inline constexpr std::uint32_t usual_partitions = 16;
inline constexpr std::uint32_t usual_cluster_partitions = 64;

Result<void> check_table_name(std::string_view name);
/// For the names of nodes, zones and the like, which follow the rule for tables.
Result<void> check_name(std::string_view name, std::string_view what);
Result<void> check_options(const TableRequirements& requirements);
Result<void> check_options(const TableOptions& options);
Result<void> check_key(std::string_view key, const TableOptions& options);
Result<void> check_value_size(std::uint64_t bytes);

Error table_not_found(std::string_view name);

/// `defaults`, overridden by what is required.
TableOptions options_for_new_table(const TableRequirements& required, TableOptions defaults);

/// Fails with `conflict` if an existing table is not as required.
Result<void> check_requirements(std::string_view table, const TableOptions& options,
                                const TableRequirements& required);

}  // namespace cobble

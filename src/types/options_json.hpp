// A table's settings as JSON: the one spelling for the catalog, the index and the network.
#pragma once

#include <cobble/result.hpp>
#include <cobble/table_options.hpp>

#include <string>
#include <string_view>

namespace cobble {

std::string options_to_json(const TableOptions& options);
/// `options_from_json` reads it.
std::string replication_to_json(const Replication& replication);
/// Writes only what is set.
std::string requirements_to_json(const TableRequirements& requirements);

/// Both refuse a setting that they do not know: ignoring it could misread the table.
Result<TableOptions> options_from_json(std::string_view json);
Result<TableRequirements> requirements_from_json(std::string_view json);

}  // namespace cobble

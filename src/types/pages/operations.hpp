// What a node can evaluate on pages, as the `operation` of a `Query`.
#pragma once

#include <cobble/select.hpp>
#include <cobble/table_options.hpp>
#include <cobble/values.hpp>

#include <string>
#include <string_view>

namespace cobble::pages {

/// Its results are the pages, encoded without their embeddings.
inline constexpr std::string_view without_vectors_operation = "t";

/// Its results are as selection.hpp encodes them. It leaves out `options.read`.
Result<std::string> select_operation(const SelectOptions& options);
bool is_select(std::string_view operation);

Result<Values> evaluate(std::string_view operation, const Values& values,
                        const TableOptions& table);

/// As in `TableType`. The result of a select for one page depends on no other, but for `max_bytes`.
std::string spread_operation(std::string_view operation);
Result<Values> finish_spread(std::string_view operation, Values joined);

}  // namespace cobble::pages

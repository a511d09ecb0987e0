// Bringing a database's tables up to date.
#pragma once

#include "sql/sql.hpp"

#include <span>
#include <vector>

namespace cobble {

/// Migration n takes schema version n to n + 1. A released one never changes; add another.
using Migration = std::vector<const char*>;

/// Applies, in one transaction, the migrations that the database lacks. Refuses a later schema.
Result<void> migrate(Sql& sql, std::span<const Migration> migrations);

}  // namespace cobble

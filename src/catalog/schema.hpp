// The catalog's tables, as the migrations that lead to them.
#pragma once

#include "sql/migrations.hpp"

namespace cobble {

std::span<const Migration> catalog_migrations();

/// Creates or migrates the catalog, and returns the id of its store.
Result<std::string> set_up_catalog(Sql& sql);

}  // namespace cobble

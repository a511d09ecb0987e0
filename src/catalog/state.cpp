#include "base/errors.hpp"
#include "catalog/catalog.hpp"
#include "catalog/races.hpp"
#include "catalog/steps.hpp"

namespace cobble {
namespace {

std::optional<std::string> state_row(Transaction& sql, std::string_view table,
                                     std::string_view name) {
  SqlValue value = sql.value("SELECT value FROM table_state WHERE table_name = $1 AND name = $2",
                             table, Blob{name});
  return value.is_null() ? std::nullopt : std::optional(value.take_text());
}

}  // namespace

StateRows steps::state_rows(const SqlRows& names_and_values) {
  StateRows rows;
  for (const SqlRow& row : names_and_values) {
    rows.emplace(row[0].text(), row[1].text());
  }
  return rows;
}

Result<void> steps::change_state(Transaction& sql, std::string_view table,
                                 const StateChange& change) {
  for (const auto& [name, value] : change.expected) {
    if (state_row(sql, table, name) != value) {
      return lost_race(fmt::format("table {} changed", quote(table)));
    }
  }
  if (change.without_uploads &&
      !sql.value("SELECT 1 FROM uploads WHERE table_name = $1", table).is_null()) {
    return fail(ErrorCode::conflict, "an import into table {} is under way; try again after it",
                quote(table));
  }
  bool any_published = false;
  for (const auto& [name, value] : change.changed) {
    const bool published = name.starts_with(published_prefix);
    any_published = any_published || published;
    sql.run("DELETE FROM table_state WHERE table_name = $1 AND name = $2", table, Blob{name});
    if (value) {
      sql.run("INSERT INTO table_state VALUES ($1, $2, $3, $4)", table, Blob{name}, Blob{*value},
              published);
    }
  }
  if (any_published) {
    change_map(sql);
  }
  return {};
}

Result<StateRows> Catalog::state(std::string_view table, std::string_view prefix) {
  const std::string end = std::string(prefix) + '\xff';  // UTF-8 has no such byte.
  return sql_->compute<StateRows>(Access::read, [&](Transaction& sql) {
    return steps::state_rows(sql.run(
        "SELECT name, value FROM table_state WHERE table_name = $1 AND name >= $2 AND name < $3",
        table, Blob{prefix}, Blob{end}));
  });
}

Result<StateRows> Catalog::state(std::string_view table, std::span<const std::string> names) {
  return sql_->compute<StateRows>(Access::read, [&](Transaction& sql) {
    StateRows rows;
    for (const std::string& name : names) {
      if (auto value = state_row(sql, table, name)) {
        rows.emplace(name, std::move(*value));
      }
    }
    return rows;
  });
}

Result<WriteToken> Catalog::change_state(std::string_view table, const StateChange& change) {
  return sql_->compute<WriteToken>(Access::write, [&](Transaction& sql) -> Result<WriteToken> {
    const WriteToken token{steps::lock_commits(sql)};
    COBBLE_TRY(steps::change_state(sql, table, change));
    return token;
  });
}

}  // namespace cobble

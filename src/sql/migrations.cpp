#include "sql/migrations.hpp"

#include "base/errors.hpp"

namespace cobble {

Result<void> migrate(Sql& sql, std::span<const Migration> migrations) {
  COBBLE_TRY(sql.create());
  return sql.transact(Access::write, [&](Transaction& transaction) -> Result<void> {
    transaction.run("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)");
    std::uint64_t version = transaction.value("SELECT max(version) FROM migrations").number();
    if (version > migrations.size()) {
      return fail(
          ErrorCode::unsupported_format,
          "the database has schema version {}, and this release reads up to {}; upgrade Cobble",
          version, migrations.size());
    }
    for (const Migration& migration : migrations.subspan(version)) {
      for (const char* const statement : migration) {
        transaction.run(statement);
      }
      transaction.run("INSERT INTO migrations VALUES ($1)", ++version);
    }
    return {};
  });
}

}  // namespace cobble

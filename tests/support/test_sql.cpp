#include "support/test_sql.hpp"

#include "base/random.hpp"

#include <cstdlib>

namespace cobble::test {

TestDatabase::TestDatabase(Dbms dbms) : schema_("test_" + random_name()) {
  const char* const url = std::getenv("COBBLE_TEST_POSTGRES");
  if (dbms == Dbms::postgres && url != nullptr) {
    url_ = url;
  } else if (dbms == Dbms::postgres) {
    REQUIRE(std::getenv("CI") == nullptr);
    WARN("PostgreSQL is skipped: COBBLE_TEST_POSTGRES is not set");
  }
}

std::unique_ptr<Sql> TestDatabase::open() const {
  return (url_.empty() ? open_sqlite(directory_ / "database") : open_postgres(url_, schema_))
      .value();
}

}  // namespace cobble::test

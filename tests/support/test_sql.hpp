// Empty databases of both kinds.
#pragma once

#include "sql/sql.hpp"
#include "support/test.hpp"

namespace cobble::test {

enum class Dbms : std::uint8_t { sqlite, postgres };

/// Runs the test once for each. PostgreSQL is the one at COBBLE_TEST_POSTGRES, which scripts/test
/// starts; without it that run uses SQLite again and says so, or under CI fails.
#define EACH_DBMS() GENERATE(Dbms::sqlite, Dbms::postgres)

class TestDatabase {
 public:
  explicit TestDatabase(Dbms dbms);

  /// Each has connections of its own, as another process would.
  [[nodiscard]] std::unique_ptr<Sql> open() const;

 private:
  TemporaryDirectory directory_;
  std::string url_;
  std::string schema_;
};

}  // namespace cobble::test

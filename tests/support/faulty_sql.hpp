// SQLite, behind a wrapper that fails chosen transactions.
#pragma once

#include "sql/sql.hpp"

#include <atomic>

namespace cobble::test {

struct SqlFaults {
  /// Transactions count from 0. Those from `first` up to but not including `end` fail.
  std::size_t first = SIZE_MAX;
  std::size_t end = SIZE_MAX;
  /// They commit all the same, as when only the answer is lost.
  bool land = false;
  std::atomic<std::size_t> transactions = 0;
};

class FaultySql final : public Sql {
 public:
  FaultySql(const std::filesystem::path& path, SqlFaults& faults)
      : real_(open_sqlite(path).value()), faults_(faults) {}

  Result<void> check() override { return real_->check(); }
  Result<void> transact(Access access, const Body& body) override {
    const std::size_t number = faults_.transactions++;
    const bool fails = number >= faults_.first && number < faults_.end;
    COBBLE_TRY(!fails || faults_.land ? real_->transact(access, body) : Result<void>());
    return fails ? Error{ErrorCode::io, "the database failed"} : Result<void>();
  }

 private:
  std::unique_ptr<Sql> real_;
  SqlFaults& faults_;
};

}  // namespace cobble::test

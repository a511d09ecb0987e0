// Small writes. Those that arrive while a table's commit is under way share the next one.
#pragma once

#include <cobble/table.hpp>

#include "base/counter.hpp"
#include "log/truth.hpp"

#include <condition_variable>
#include <list>
#include <mutex>
#include <set>

namespace cobble {

/// Thread-safe. It has no thread of its own: one of the waiting writers commits for the group.
class Committer {
 public:
  /// Runs after each commit, and its error becomes the writers'.
  using Sequel =
      std::function<Result<void>(const std::string& table, std::span<const BatchObject>)>;

  Committer(Truth truth, Sequel sequel) : truth_(std::move(truth)), sequel_(std::move(sequel)) {}

  /// Returns once the records are durable.
  Result<WriteToken> write(const std::string& table, std::span<const Record> records,
                           const TableRequirements& requirements);

  [[nodiscard]] std::uint64_t writes() const { return writes_.value(); }
  [[nodiscard]] std::uint64_t commits() const { return commits_.value(); }

 private:
  struct Writer {
    const std::string& table;
    std::span<const Record> records;
    UploadPlan plan;
    std::optional<Result<WriteToken>> outcome{};
  };

  Result<WriteToken> join_group(Writer& writer);
  Result<WriteToken> commit(std::span<Writer* const> group);

  Truth truth_;
  Sequel sequel_;
  Counter writes_;
  Counter commits_;

  std::mutex mutex_;  // Guards all below, and the writers' outcomes.
  std::condition_variable changed_;
  std::list<Writer*> waiting_;
  std::set<std::string> committing_;  // Tables.
};

}  // namespace cobble

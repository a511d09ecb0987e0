#include "log/committer.hpp"

#include "base/errors.hpp"
#include "log/pending_write.hpp"
#include "types/accumulation.hpp"
#include "types/table_rules.hpp"
#include "types/table_type.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_set>

namespace cobble {
namespace {

/// Checked before it joins a group, so that one writer's mistake fails no other.
/// Returns the records' embeddings.
Result<Embeddings> check_records(std::span<const Record> records, const TableOptions& options) {
  const TableType& type = table_type(options);
  Embeddings of_table = options.embeddings;
  Embeddings of_records;
  const auto check_value = [&](std::string_view value) -> Result<void> {
    COBBLE_TRY(type.validate(value));
    COBBLE_TRY(type.note_embeddings(value, of_table));
    return type.note_embeddings(value, of_records);
  };
  for (const Record& record : records) {
    COBBLE_TRY(check_key(record.key, options));
    if (record.value) {
      if (const auto valid = check_value(*record.value); !valid) {
        return valid.error().within("key " + quote(record.key));
      }
    }
  }
  return of_records;
}

}  // namespace

Result<WriteToken> Committer::write(const std::string& table, std::span<const Record> records,
                                    const TableRequirements& requirements) {
  const bool puts =
      std::ranges::any_of(records, [](const Record& record) { return record.value.has_value(); });
  if (!puts) {
    COBBLE_ASSIGN(const auto versions, truth_.catalog.versions(table));
    COBBLE_TRY(versions.empty() ? table_not_found(table) : Result<void>());
  }
  writes_.add();
  // A conflict means that the table was made, or got a version, between our plan and our commit.
  for (int attempts_left = 3;; --attempts_left) {
    COBBLE_ASSIGN(UploadPlan plan, truth_.catalog.plan_write({.table = table,
                                                              .requirements = requirements,
                                                              .default_type = ValueType::bytes}));
    COBBLE_TRY(accumulation_of(plan.options) != nullptr ? not_by_key(table) : Result<void>());
    COBBLE_ASSIGN(plan.options.embeddings, check_records(records, plan.options));
    Writer writer{table, records, std::move(plan)};
    Result<WriteToken> outcome = join_group(writer);
    if (outcome || outcome.error().code != ErrorCode::conflict || attempts_left == 0) {
      return outcome;
    }
  }
}

Result<WriteToken> Committer::join_group(Writer& writer) {
  std::unique_lock lock(mutex_);
  waiting_.push_back(&writer);
  changed_.wait(lock, [&] { return writer.outcome || !committing_.contains(writer.table); });
  if (writer.outcome) {
    return *writer.outcome;
  }
  committing_.insert(writer.table);
  std::vector<Writer*> group;
  waiting_.remove_if([&](Writer* other) {
    const bool joins = other->table == writer.table && other->plan.options == writer.plan.options &&
                       other->plan.layouts == writer.plan.layouts;
    if (joins) {
      group.push_back(other);
    }
    return joins;
  });
  lock.unlock();

  Result<WriteToken> outcome = commit(group);

  lock.lock();
  for (Writer* const member : group) {
    member->outcome = outcome;
  }
  committing_.erase(writer.table);
  changed_.notify_all();
  return outcome;
}

Result<WriteToken> Committer::commit(std::span<Writer* const> group) {
  const std::string& table = group.front()->table;
  PendingWrite write(truth_, table, group.front()->plan);
  // Backwards, so that a value which the group itself overwrites never reaches the disk.
  std::unordered_set<std::string_view> keys;
  for (const Writer* const writer : std::views::reverse(group)) {
    for (const Record& record : std::views::reverse(writer->records)) {
      if (keys.insert(record.key).second) {
        COBBLE_TRY(write.add(record.key, record.value));
      }
    }
  }
  COBBLE_ASSIGN(const CommitReceipt receipt, write.commit());
  commits_.add();
  COBBLE_TRY(sequel_(table, write.files()));
  return receipt.token;
}

}  // namespace cobble

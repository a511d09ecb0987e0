#include "log/maintenance.hpp"

#include <tuple>

namespace cobble {
namespace {

using namespace std::chrono_literals;

constexpr auto upload_lifetime = 24h;
constexpr auto snapshot_lifetime = 1h;
constexpr auto commit_memory = 1h;
constexpr auto repair_interval = 1min;

Result<void> end_uploads(Catalog& catalog, Time idle_since) {
  COBBLE_ASSIGN(const auto uploads, catalog.idle_uploads(idle_since));
  for (const std::string& upload : uploads) {
    COBBLE_TRY(catalog.abort_upload(upload));
  }
  return {};
}

}  // namespace

Result<void> end_idle_work(Catalog& catalog) {
  const Time now = catalog.clock().now();
  COBBLE_TRY(end_uploads(catalog, now - upload_lifetime));
  COBBLE_TRY(catalog.end_idle_snapshots(now - snapshot_lifetime));
  return catalog.forget_commits(now - commit_memory);
}

Result<void> Maintenance::recover() {
  // Tidying may fail, on a full disk for one, without keeping the data from being read.
  std::ignore = end_uploads(parts_.catalog, Time::max());
  std::ignore = parts_.catalog.end_idle_snapshots(Time::max());
  COBBLE_TRY(follower_.follow_all());
  if (follower_.problems().empty()) {
    std::ignore = parts_.replica.remove_unlisted_files();
    std::ignore = discard_orphans();
    std::ignore = expire();
    if (!parts_.objects.is_remote()) {  // A start must not wait for it.
      std::ignore = parts_.collect_garbage();
    }
  }
  return {};
}

Result<void> Maintenance::discard_orphans() {
  std::vector<std::string> names;
  COBBLE_TRY(parts_.objects.list_own([&](std::string_view name) -> Result<void> {
    names.emplace_back(name);
    return {};
  }));
  return parts_.catalog.discard(names);
}

Result<void> Maintenance::expire() {
  const Time now = clock_.now();
  COBBLE_ASSIGN(const auto tables, parts_.catalog.expire_versions());
  for (const std::string& table : tables) {
    std::ignore = follower_.follow(table);  // It notes its own failures.
  }
  if (now >= next_expiry_) {
    COBBLE_TRY(end_idle_work(parts_.catalog));
    next_expiry_ = now + 1min;
  }
  return {};
}

void Maintenance::retry_failed_tables() {
  const bool damage_is_due = clock_.now() >= next_damage_retry_;
  for (const auto& [table, error] : follower_.problems()) {
    if (error.code != ErrorCode::corrupt) {
      std::ignore = follower_.follow_and_switch(table);
    } else if (damage_is_due) {
      std::ignore = follower_.follow_and_switch(table);
      next_damage_retry_ = clock_.now() + repair_interval;
    }
  }
}

/// A commit may have landed although its caller was told that it failed, and so applied nothing.
Result<void> Maintenance::follow_unnoticed_commits() {
  if (clock_.now() < next_follow_) {
    return {};
  }
  next_follow_ = clock_.now() + 2s;
  return follower_.follow_all(Follower::Tables::without_problems);
}

void Maintenance::repair_damaged_files() {
  std::map<FileId, Time> next_repair;
  for (const auto& [id, error] : parts_.replica.files().damaged()) {
    Time& due = next_repair[id] = next_repair_[id];
    if (clock_.now() < due) {
      continue;
    }
    due = clock_.now() + repair_interval;
    for (const auto& version : parts_.replica.versions()) {
      for (const LocalPartition& partition : version->partitions) {
        if (const auto file = partition.file(id)) {
          std::ignore =
              follower_.repair(*version, {*file, id, file->rank});  // Else it stays reported.
          tidy_at_.erase(version->version.id);
        }
      }
    }
  }
  next_repair_ = std::move(next_repair);
}

Result<bool> Maintenance::compact() {
  std::erase_if(tidy_at_, [this](const auto& entry) { return !parts_.replica.find(entry.first); });
  bool progressed = false;
  std::optional<Error> failure;
  for (const auto& version : parts_.replica.versions()) {
    std::vector<LogPosition>& tidy_at = tidy_at_[version->version.id];
    tidy_at.resize(version->partitions.size());
    for (std::uint32_t partition = 0; partition < tidy_at.size(); ++partition) {
      const auto position = version->partitions[partition].position();
      if (!position || *position == tidy_at[partition] || !version->partitions[partition].ready()) {
        continue;
      }
      COBBLE_TRY(parts_.pacer.pause());
      const Result<bool> compacted = compactor_.step(*version, partition, Effort::routine);
      if (!compacted && (compacted.error().code == ErrorCode::locked ||
                         compacted.error().code == ErrorCode::conflict)) {
        continue;  // Another node or a writer came first.
      }
      if (!compacted && compacted.error().code == ErrorCode::unavailable) {
        return compacted.error();  // The other partitions would wait in vain too.
      }
      if (!compacted) {
        failure = compacted.error().within("table " + version->version.table);
      } else if (*compacted) {
        progressed = true;
      } else {
        tidy_at[partition] = *position;
      }
    }
  }
  return failure && !progressed ? Result<bool>(*failure) : progressed;
}

bool Maintenance::step() {
  std::vector<std::string> problems;
  const auto note = [&](std::string_view duty, const auto& outcome) {
    if (!outcome) {
      problems.push_back(outcome.error().within(duty).message);
    }
  };
  if (!parts_.catalog.is_shared()) {
    retry_failed_tables();
    note("following", follow_unnoticed_commits());
    note("expiry", expire());
    note("collection", parts_.collect_garbage());
  }
  repair_damaged_files();
  const Result<bool> compacted = compact();
  note("compaction", compacted);

  const std::lock_guard lock(mutex_);
  problems_ = std::move(problems);
  return compacted && *compacted;
}

std::vector<std::string> Maintenance::problems() {
  const std::lock_guard lock(mutex_);
  return problems_;
}

}  // namespace cobble

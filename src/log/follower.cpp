#include "log/follower.hpp"

#include "base/errors.hpp"
#include "batch/batch_file.hpp"
#include "catalog/races.hpp"
#include "replica/apply.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace cobble {
namespace {

constexpr std::size_t entries_at_a_time = 256;

void keep_first_error(Result<void>& first, const Result<void>& next) {
  if (first && !next) {
    first = next;
  }
}

/// Empties `changes` if they are too much.
Result<void> check_burden(std::vector<Change>& changes, Follower::Burden burden) {
  constexpr std::uint64_t light_bytes = 8 * mebibyte;
  std::uint64_t bytes = 0;
  for (const Change& change : changes) {
    bytes += change.added ? change.added->summary.file_bytes : 0;
  }
  if (burden == Follower::Burden::light && bytes > light_bytes) {
    changes.clear();
    return fail(ErrorCode::too_large, "it has {} bytes to download", bytes);
  }
  return {};
}

}  // namespace

/// What one partition has to do next.
struct Follower::Work {
  std::uint32_t partition = 0;
  std::uint64_t goal = 0;
  std::vector<Change> changes{};
  Result<void> outcome{};
};

Result<void> Follower::follow(const std::string& table) {
  const auto lock = tables_.lock(table);
  Result<void> outcome = follow_locked(table);
  // Success does not clear a problem, which may lie with a version that is still to be switched to.
  return outcome ? outcome : note(table, outcome);
}

Result<void> Follower::follow_and_switch(const std::string& table) {
  for (const auto& local : parts_.replica.versions_of(table)) {
    forgive(local->version.id);
  }
  Result<void> outcome = switch_if_loaded(table);
  keep_first_error(outcome, follow(table));
  return note(table, outcome);
}

void Follower::forgive(VersionId version) {
  const std::lock_guard lock(mutex_);
  if (const auto found = setbacks_.find(version); found != setbacks_.end()) {
    found->second.damaged_partitions.clear();
  }
}

Result<void> Follower::follow_all(Tables which) {
  COBBLE_ASSIGN(const auto listed, parts_.catalog.table_names());
  auto tables = std::ranges::to<std::set<std::string>>(listed);
  for (const auto& local : parts_.replica.versions()) {
    tables.insert(local->version.table);
  }
  for (const std::string& table : tables) {
    if (which == Tables::all || !problems().contains(table)) {
      std::ignore = follow_and_switch(table);
    }
  }
  return {};
}

Result<void> Follower::follow_locked(const std::string& table) {
  // Listed first, so that none of these can be newer than our view of the catalog.
  auto unlisted = parts_.replica.versions_of(table);
  COBBLE_ASSIGN(const auto versions, parts_.catalog.versions(table));
  std::erase_if(unlisted, [&](const auto& local) {
    return std::ranges::contains(versions, local->version.id, &Version::id);
  });

  Result<void> outcome;
  for (const Version& version : versions) {
    if (version.role == Role::current) {
      keep_first_error(outcome, catch_up(version));
      keep_first_error(outcome, parts_.replica.serve(version));
    } else if (version.role == Role::previous) {
      std::ignore = catch_up(version);  // It is unready if this fails, and a rollback tries again.
    }
  }
  for (const auto& local : unlisted) {
    keep_first_error(outcome, remove(local->version.id));
  }
  return outcome;
}

Result<void> Follower::release(LocalVersion& local, std::uint32_t partition) {
  const PartitionId id{local.version.id, partition};
  const auto changing = partitions_.lock(id);
  local.partitions[partition].set_covered({});
  COBBLE_TRY(parts_.replica.clear(local, partition, {}));
  return parts_.replica.index().reclaim(index_key(IndexKind::record, id));
}

Result<void> Follower::remove(VersionId version) {
  const auto removing = versions_.lock(version);
  PartitionLocks changing;
  const auto local = parts_.replica.find(version);
  for (std::uint32_t partition = 0; local && partition < local->partitions.size(); ++partition) {
    changing.emplace_back(partitions_, PartitionId{version, partition});
  }
  Result<void> outcome = parts_.replica.remove_version(version);
  std::unique_lock lock(mutex_);
  const Setbacks left = std::move(setbacks_[version]);
  setbacks_.erase(version);
  lock.unlock();
  for (const FileId file : left.unapplied_files) {
    keep_first_error(outcome, parts_.replica.files().remove(file));
  }
  return outcome;
}

Result<void> Follower::switch_if_loaded(const std::string& table) {
  COBBLE_ASSIGN(const auto versions, parts_.catalog.versions(table));
  const auto loaded = std::ranges::find(versions, Role::loaded, &Version::role);
  if (loaded == versions.end()) {
    return {};
  }
  COBBLE_TRY(catch_up(*loaded));  // Without the table's lock, so that writes go on meanwhile.
  return parts_.catalog.switch_to(*loaded);
}

Result<void> Follower::catch_up(const Version& version) {
  const auto lock = versions_.lock(version.id);
  COBBLE_ASSIGN(const auto ends, parts_.catalog.log_ends(version.id));
  if (ends.size() != version.options.partitions) {
    return ends.empty()
               ? Result<void>()
               : fail(ErrorCode::corrupt, "the catalog's partitions of table {} are damaged",
                      quote(version.table));
  }
  COBBLE_ASSIGN(const auto local, parts_.replica.add_version(version));
  std::vector<Goal> goals;
  for (std::uint32_t partition = 0; partition < ends.size(); ++partition) {
    LocalPartition& held = local->partitions[partition];
    if (!held.ready() || held.position() != ends[partition]) {
      goals.push_back({partition, ends[partition]});
    }
  }
  return advance(*local, goals);
}

Result<void> Follower::advance(LocalVersion& local, std::span<const Goal> goals, Burden burden) {
  PartitionLocks changing;
  std::vector<Work> behind;
  for (const auto& [partition, end] : goals) {
    changing.emplace_back(partitions_, PartitionId{local.version.id, partition});
    if (parts_.replica.find(local.version.id).get() != &local) {
      return lost_race("this version of the table was dropped");
    }
    if (local.partitions[partition].position() == end) {
      local.partitions[partition].set_ready(true);
    } else {
      behind.push_back({.partition = partition, .goal = end.number});
    }
  }

  Result<void> outcome;
  while (!behind.empty()) {
    for (Work& work : behind) {
      work.outcome = plan(local, work, burden);
      work.outcome = work.outcome ? fetch(work) : work.outcome;
    }
    const Result<void> synced = parts_.replica.files().sync();
    std::erase_if(behind, [&](Work& work) {
      keep_first_error(work.outcome, synced);
      work.outcome = work.outcome ? apply(local, work) : work.outcome;
      LocalPartition& partition = local.partitions[work.partition];
      if (!work.outcome) {
        keep_first_error(outcome,
                         work.outcome.error().within(fmt::format("partition {}", work.partition)));
        note_setback(local, work);
        return true;
      }
      const bool arrived = work.changes.empty() || partition.position()->number >= work.goal;
      partition.set_ready(arrived || partition.ready());
      return arrived;
    });
  }
  return outcome;
}

void Follower::note_setback(LocalVersion& local, const Work& work) {
  // A served partition that falls behind lacks only writes that were never acknowledged. In a
  // cluster, routers learn how far behind each copy is.
  LocalPartition& partition = local.partitions[work.partition];
  if (partition.ready() && !parts_.catalog.is_shared() &&
      parts_.replica.served(local.version.table).get() != &local) {
    partition.set_ready(false);
    parts_.replica.cache()->invalidate_version(local.version.id);
  }
  const std::lock_guard lock(mutex_);
  Setbacks& setbacks = setbacks_[local.version.id];
  if (work.outcome.error().code == ErrorCode::corrupt) {
    setbacks.damaged_partitions.emplace(work.partition, work.outcome.error());
  }
  for (const Change& change : work.changes) {
    if (change.added) {
      setbacks.unapplied_files.insert(change.added->id);
    }
  }
}

Result<void> Follower::plan(LocalVersion& local, Work& work, Burden burden) {
  if (const std::lock_guard lock(mutex_); setbacks_.contains(local.version.id)) {
    const auto& damaged = setbacks_.at(local.version.id).damaged_partitions;
    if (damaged.contains(work.partition)) {
      return damaged.at(work.partition);
    }
  }
  const PartitionId id{local.version.id, work.partition};
  work.changes.clear();
  const auto position = local.partitions[work.partition].position();
  if (position) {
    COBBLE_ASSIGN(const auto entries,
                  parts_.catalog.entries_after(id, *position, entries_at_a_time));
    if (entries) {
      for (const LogEntry& entry : *entries) {
        work.changes.push_back({entry.added, entry.removed, entry.position});
      }
      return check_burden(work.changes, burden);
    }
  }
  COBBLE_ASSIGN(const FileList list, parts_.catalog.file_list(id));
  for (const ListedFile& file : list.files) {
    work.changes.push_back({.added = file});
  }
  COBBLE_TRY(check_burden(work.changes, burden));
  COBBLE_TRY(fetch(work));  // First, so that a copy is never given up for one that cannot be had.
  rebuilds_.add(position ? 1 : 0);
  COBBLE_TRY(parts_.replica.clear(local, work.partition, list.files));
  work.changes.push_back({.position = list.position});
  return {};
}

Result<void> Follower::fetch(const Work& work) {
  LocalFiles& files = parts_.replica.files();
  for (const Change& change : work.changes) {
    if (change.added && !files.file_system().exists(files.path_of(change.added->id))) {
      const auto copy = parts_.objects.get(change.added->object, parts_.scratch);
      if (!copy) {
        const bool lost = copy.error().code == ErrorCode::not_found;
        return Error{lost ? ErrorCode::corrupt : copy.error().code, copy.error().message};
      }
      COBBLE_TRY(files.install(change.added->id, copy->path()));
    }
  }
  return {};
}

Result<void> Follower::apply(LocalVersion& local, const Work& work) {
  for (const Change& change : work.changes) {
    const auto attempt = [&] {
      return apply_change(parts_.replica, local, work.partition, change, parts_.pacer);
    };
    Result<void> applied = attempt();
    if (!applied && applied.error().code == ErrorCode::corrupt && change.added &&
        fetch_again(change.added->id, change.added->object)) {
      applied = attempt();
    }
    COBBLE_TRY(applied);
  }
  return {};
}

Result<void> Follower::fetch_again(FileId id, std::string_view object) {
  COBBLE_ASSIGN(const ScratchPath copy, parts_.objects.get_again(object, parts_.scratch));
  COBBLE_ASSIGN(const BatchFile file, BatchFile::open(parts_.scratch.files, copy.path()));
  COBBLE_TRY(file.verify());
  COBBLE_TRY(parts_.replica.files().install(id, copy.path()));
  return parts_.replica.files().sync();
}

Result<void> Follower::repair(LocalVersion& local, const ListedFile& file) {
  const std::uint32_t partition = file.summary.partition;
  const auto lock = partitions_.lock({local.version.id, partition});
  if (!parts_.replica.find(local.version.id) || !local.partitions[partition].file(file.id)) {
    return {};  // Compacted or dropped meanwhile.
  }
  COBBLE_TRY(fetch_again(file.id, file.object));
  return apply_change(parts_.replica, local, partition, {.added = file, .refresh = true},
                      parts_.pacer);
}

Result<void> Follower::note(const std::string& table, Result<void> outcome) {
  const std::lock_guard lock(mutex_);
  if (outcome) {
    problems_.erase(table);
  } else {
    problems_.insert_or_assign(table, outcome.error());
  }
  return outcome;
}

std::map<std::string, Error> Follower::problems() {
  const std::lock_guard lock(mutex_);
  return problems_;
}

}  // namespace cobble

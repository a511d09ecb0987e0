#include "cluster/member.hpp"

#include "base/errors.hpp"
#include "base/task_group.hpp"

#include <algorithm>
#include <array>

namespace cobble {
namespace {

using namespace std::chrono_literals;

/// Routers whose maps are a little old still ask for a partition that has moved.
constexpr auto farewell = 3s;

}  // namespace

Member::Member(Parts parts, Follower& follower, Share share, Task on_progress)
    : parts_(std::move(parts)),
      follower_(follower),
      share_(std::move(share)),
      on_progress_(std::move(on_progress)) {}

Member::~Member() { closing_ = true; }

bool Member::wants(const ClusterMap& map, const PlacedVersion& placed,
                   std::uint32_t partition) const {
  if (!share_.node) {
    return !placed.version.awaits_import() &&
           (share_.tables.empty() || std::ranges::contains(share_.tables, placed.version.table));
  }
  return std::ranges::any_of(placed.placement[partition], [&](const Copy& copy) {
    const NodeRow* const node = map.node(copy.node);
    return node != nullptr && node->name == *share_.node;
  });
}

Result<void> Member::resume(const ClusterMap& map) {
  for (const PlacedVersion& placed : map.versions) {
    const auto local = parts_.replica.find(placed.version.id);
    for (std::uint32_t partition = 0; local && partition < local->partitions.size(); ++partition) {
      LocalPartition& held = local->partitions[partition];
      held.set_ready(held.position() && wants(map, placed, partition));
    }
  }
  // An index that was discarded lists no files, and its rebuild will want them.
  return parts_.replica.versions().empty() ? Result<void>()
                                           : parts_.replica.remove_unlisted_files();
}

void Member::observe(Roster::Poll poll) {
  const std::lock_guard lock(mutex_);
  const bool is_news = poll.view.map != view_.map || poll.view.commit != view_.commit;
  view_ = std::move(poll.view);
  first_commit_ = std::min(first_commit_.value_or(view_.commit), view_.commit);
  if (!poll.all_ends) {
    poll.ends.merge(ends_);
  }
  ends_ = std::move(poll.ends);
  problem_.clear();

  const ClusterMap& map = *view_.map;
  for (const PlacedVersion& placed : map.versions) {
    std::shared_ptr<LocalVersion> local;
    for (std::uint32_t partition = 0; partition < placed.placement.size(); ++partition) {
      if (!wants(map, placed, partition)) {
        let_go(local ? local : parts_.replica.find(placed.version.id), partition);
        continue;
      }
      if (!local) {
        auto added = parts_.replica.add_version(placed.version);
        if (!added) {
          problem_ = added.error().message;
          break;
        }
        local = std::move(*added);
      }
      keep_up(local, partition);
    }
  }
  remove_dropped_versions(map);
  if (is_news) {
    on_progress_();
  }
}

void Member::keep_up(const std::shared_ptr<LocalVersion>& local, std::uint32_t partition) {
  const PartitionId id{local->version.id, partition};
  unwanted_since_.erase(id);
  const LogPosition end = ends_[id];
  LocalPartition& held = local->partitions[partition];
  const auto pursuit = pursuits_.find(id);
  if (pursuit != pursuits_.end() && pursuit->second.busy) {
    return;
  }
  if (held.ready() && held.position() == end) {
    held.set_covered(view_.commit);
    pursuits_.erase(id);
  } else if (Pursuit& next = pursuits_[id]; Steady::now() >= next.retry_at) {
    next.busy = true;
    held.set_covered(std::min(held.covered(), view_.commit));  // A restore turns commits back.
    pursue(local, {partition, end}, view_.commit, next.heavy);
  }
}

void Member::pursue(const std::shared_ptr<LocalVersion>& local, Follower::Goal goal,
                    WriteToken commit, bool heavy) {
  ThreadPool& slow_lane = local->partitions[goal.partition].ready() ? heavy_ : builders_;
  launch(heavy ? slow_lane : light_, [this, local, goal, commit, heavy] {
    const Result<void> outcome = without_exceptions([&] {
      follower_.forgive(local->version.id);
      return follower_.advance(*local, std::array{goal},
                               heavy ? Follower::Burden::any : Follower::Burden::light);
    });
    const PartitionId id{local->version.id, goal.partition};
    const std::lock_guard lock(mutex_);
    Pursuit& pursuit = pursuits_[id];
    if (outcome) {
      local->partitions[goal.partition].set_covered(commit);
      pursuits_.erase(id);
    } else if (outcome.error().code == ErrorCode::too_large && !heavy) {
      pursuit.heavy = true;
      pursue(local, goal, commit, true);
    } else {
      const auto longest = outcome.error().code == ErrorCode::corrupt ? 60s : 2s;
      pursuit.busy = false;
      pursuit.retry_at =
          Steady::now() +
          std::min<Steady::duration>(100ms * (1U << std::min(pursuit.failures++, 10U)), longest);
      pursuit.problem = outcome.error().within("table " + local->version.table).message;
    }
    on_progress_();
  });
}

void Member::let_go(const std::shared_ptr<LocalVersion>& local, std::uint32_t partition) {
  if (!local) {
    return;
  }
  const PartitionId id{local->version.id, partition};
  if (const auto pursuit = pursuits_.find(id); pursuit != pursuits_.end()) {
    if (pursuit->second.busy) {
      return;
    }
    pursuits_.erase(pursuit);
  }
  const LocalPartition& held = local->partitions[partition];
  if (!held.position() && held.totals().files == 0) {
    return;
  }
  if (Steady::now() - unwanted_since_.try_emplace(id, Steady::now()).first->second < farewell) {
    return;
  }
  unwanted_since_.erase(id);
  pursuits_[id].busy = true;
  launch(builders_, [this, local, id] {
    // After a failure it is still there, and is let go again.
    std::ignore = without_exceptions([&] { return follower_.release(*local, id.number); });
    const std::lock_guard lock(mutex_);
    pursuits_.erase(id);
    on_progress_();
  });
}

void Member::remove_dropped_versions(const ClusterMap& map) {
  for (const auto& local : parts_.replica.versions()) {
    const VersionId id = local->version.id;
    const auto kept = map.versions_of(local->version.table);
    if (std::ranges::count(kept, id, [](const auto& placed) { return placed.version.id; }) == 0 &&
        removing_.insert(id).second) {
      launch(builders_, [this, id] {
        std::ignore = without_exceptions([&] { return follower_.remove(id); });
        const std::lock_guard lock(mutex_);
        removing_.erase(id);
      });
    }
  }
  const auto is_gone = [this](const auto& entry) {
    return !parts_.replica.find(entry.first.version);
  };
  std::erase_if(pursuits_, [&](const auto& entry) { return !entry.second.busy && is_gone(entry); });
  std::erase_if(unwanted_since_, is_gone);
}

void Member::launch(ThreadPool& pool, Task task) {
  pool.post([this, task = std::move(task)] mutable {
    if (!closing_) {
      task();
    }
  });
}

std::chrono::milliseconds Member::lag() {
  const std::lock_guard lock(mutex_);
  Steady::time_point oldest = Steady::now();
  for (const auto& [id, pursuit] : pursuits_) {
    oldest = std::min(oldest, pursuit.since);
  }
  return std::chrono::floor<std::chrono::milliseconds>(Steady::now() - oldest);
}

NodeReport Member::report() {
  NodeReport report{.lag_ms = static_cast<std::uint64_t>(lag().count())};
  for (const auto& local : parts_.replica.versions()) {
    for (std::uint32_t partition = 0; partition < local->partitions.size(); ++partition) {
      const LocalPartition& held = local->partitions[partition];
      if (const auto position = held.position()) {
        const auto [keys, live_bytes, file_bytes, files] = held.totals();
        report.copies[{local->version.id, partition}] = {held.ready(), position->number, keys,
                                                         live_bytes,   file_bytes,       files};
      }
    }
  }
  const std::lock_guard lock(mutex_);
  report.commit = view_.commit;
  report.problem = problem_;
  for (const auto& [id, pursuit] : pursuits_) {
    if (report.problem.empty()) {
      report.problem = pursuit.problem;
    }
  }
  return report;
}

bool Member::caught_up() {
  const std::lock_guard lock(mutex_);
  if (caught_up_ || !first_commit_) {
    return caught_up_;
  }
  const ClusterMap& map = *view_.map;
  for (const PlacedVersion& placed : map.versions) {
    const auto local = parts_.replica.find(placed.version.id);
    for (std::uint32_t partition = 0; partition < placed.placement.size(); ++partition) {
      if (placed.version.role != Role::current || !wants(map, placed, partition)) {
        continue;
      }
      const auto pursuit = pursuits_.find({placed.version.id, partition});
      const bool stuck = pursuit != pursuits_.end() && pursuit->second.failures > 0;
      if (!local || !local->partitions[partition].ready() ||
          (local->partitions[partition].covered() < *first_commit_ && !stuck)) {
        return false;
      }
    }
  }
  return caught_up_ = true;
}

}  // namespace cobble

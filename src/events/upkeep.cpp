// What keeps events tables in shape: erasing, expiry, splits and tuning.
#include <cobble/keys.hpp>

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/random.hpp"
#include "events/local_events.hpp"
#include "events/splitter.hpp"
#include "events/tuning.hpp"

#include <array>

namespace cobble {

using namespace events;

namespace {

using namespace std::chrono_literals;

constexpr std::int64_t tuning_period = 60 * micros_a_second;
constexpr std::size_t least_buckets_unasked = 20;

/// Removes the splits of the buckets whose names `is_chosen` picks. It fails if another is sealed.
/// Their seals stay, since an import under way has made its files by them.
Result<StateChange> forget_splits(Catalog& catalog, const std::string& table,
                                  const std::function<bool(std::string_view)>& is_chosen) {
  COBBLE_ASSIGN(const StateRows marks, catalog.state(table, std::array{row::seals, row::slices}));
  StateChange change{.expected = {{row::seals, std::nullopt}, {row::slices, std::nullopt}}};
  for (const auto& [name, value] : marks) {
    change.expected[name] = value;
  }
  COBBLE_ASSIGN(const StateRows rows, catalog.state(table, row::split));
  for (const auto& [name, value] : rows) {
    if (const std::string bucket = name.substr(row::split.size()); is_chosen(bucket)) {
      change.changed.insert({{name, std::nullopt}, {row::route + bucket, std::nullopt}});
    }
  }
  return change;
}

Result<void> delete_everywhere(PendingWrite& write, std::string_view prefix) {
  for (std::uint32_t partition = 0; partition < write.plan().options.partitions; ++partition) {
    COBBLE_TRY(write.add_to(partition, prefix, std::nullopt));
  }
  return {};
}

/// An import is under way, or another process came first.
Result<void> unless_conflict(const Result<void>& outcome) {
  return !outcome && outcome.error().code == ErrorCode::conflict ? Result<void>() : outcome;
}

}  // namespace

Result<WriteToken> LocalEvents::erase(const std::string& table, std::string_view id) {
  COBBLE_TRY(check_id(id));
  COBBLE_TRY(host_.check_reachable());
  COBBLE_ASSIGN(const TableOptions options, options_of(table));
  COBBLE_TRY(writer_.flush());
  Catalog& catalog = host_.truth().catalog;
  const auto attempt = [&]() -> Result<WriteToken> {
    const std::string hash = '/' + page_key(id) + '/';
    COBBLE_ASSIGN(const StateChange change,
                  forget_splits(catalog, table,
                                [&](std::string_view bucket) { return bucket.contains(hash); }));
    // Every slice, not just those in the ID's directory: a write may commit just before this does.
    COBBLE_ASSIGN(const StateRows slices, catalog.state(table, row::slice));
    return commit_records(host_, table, change, [&](PendingWrite& write) -> Result<void> {
      for (const auto& [name, settings] : slices) {
        COBBLE_TRY(delete_everywhere(write, id_prefix(slice_in(name), id)));
      }
      return write.add_to(partition_of(id, options.partitions), directory_prefix(id), std::nullopt);
    });
  };
  Result<WriteToken> token = attempt();
  for (int left = 20; left > 0 && !token && token.error().code == ErrorCode::conflict; --left) {
    token = attempt();
  }
  COBBLE_TRY(token);
  COBBLE_TRY(host_.await_readers(table));
  return token;
}

Result<void> LocalEvents::expire(const std::string& table, const TableOptions& options) {
  if (!options.events.retention) {
    return {};
  }
  Catalog& catalog = host_.truth().catalog;
  COBBLE_ASSIGN(const StateRows slices, catalog.state(table, row::slice));
  for (const auto& [name, settings] : slices) {
    const std::int64_t slice = slice_in(name);
    if (slice >= horizon(options.events, now_of(host_))) {
      continue;
    }
    COBBLE_ASSIGN(StateChange change, forget_splits(catalog, table, [&](std::string_view bucket) {
                    return bucket.starts_with(row_prefix(slice));
                  }));
    COBBLE_ASSIGN(const StateRows seals, catalog.state(table, row::seal + row_prefix(slice)));
    for (const auto& [seal, generation] : seals) {
      change.changed.insert({{seal, std::nullopt}, {row::seals, random_name()}});
    }
    change.expected[name] = settings;
    change.changed[name] = std::nullopt;
    change.without_uploads = true;
    COBBLE_TRY(catalog.change_state(table, {.without_uploads = true}));  // Before any file is made.
    COBBLE_TRY(commit_records(host_, table, change, [&](PendingWrite& write) {
      return delete_everywhere(write, slice_prefix(slice));
    }));
  }
  return {};
}

/// One step of each split that is due. True if any has more.
Result<bool> LocalEvents::advance_splits(const std::string& table, const TableOptions& options) {
  COBBLE_ASSIGN(const auto routes, routes_of(table));
  COBBLE_ASSIGN(const StateRows rows, routes->mode == SplitMode::off
                                          ? StateRows()
                                          : host_.truth().catalog.state(table, row::split));
  bool more = false;
  Result<void> outcome;
  for (const auto& [name, value] : rows) {
    COBBLE_ASSIGN(SplitJob job, SplitJob::from_row(value));
    if (!job.is_due(now_of(host_))) {
      continue;
    }
    Splitter splitter(host_, table, options, std::move(job));
    const Result<void> stepped = splitter.step(now_of(host_), routes->split_bytes);
    // Another process may have taken the step, and the next is then open to either.
    COBBLE_ASSIGN(StateRows since,
                  stepped ? StateRows() : host_.truth().catalog.state(table, name));
    more = more || (stepped ? splitter.job().is_due(now_of(host_)) : since[name] != value);

    outcome = unless_conflict(stepped) ? outcome : stepped;
    if (stepped && splitter.job().state == SplitJob::State::completed) {
      COBBLE_TRY(host_.show_write(table, {}));
    }
  }
  return outcome || more ? Result(more) : outcome.error();
}

Result<TuneReport> LocalEvents::tune(const std::string& table) {
  COBBLE_TRY(host_.check_reachable());
  COBBLE_ASSIGN(const TableOptions options, options_of(table));
  run_errands();
  const std::lock_guard lock(splitting_);
  COBBLE_TRY(unless_conflict(expire(table, options)));
  for (bool more = true; more;) {
    COBBLE_ASSIGN(more, advance_splits(table, options));
  }
  COBBLE_TRY(host_.show_write(table, {}));
  COBBLE_TRY(host_.await_readers(table));
  return events::tune(host_, table, options, now_of(host_), 1);
}

Result<SplitsReport> LocalEvents::splits(const std::string& table) {
  COBBLE_TRY(host_.check_reachable());
  COBBLE_TRY(options_of(table));
  COBBLE_ASSIGN(const auto routes, routes_of(table));
  COBBLE_ASSIGN(StateRows tuning, host_.truth().catalog.state(table, row::tuning));
  SplitsReport report{
      std::string(to_string(routes->mode)), routes->split_bytes, {}, tuning[row::tuning]};
  COBBLE_ASSIGN(const StateRows rows, host_.truth().catalog.state(table, row::split));
  for (const auto& [name, value] : rows) {
    COBBLE_ASSIGN(const SplitJob job, SplitJob::from_row(value));
    report.splits.push_back(job.info());
  }
  return report;
}

Result<VerifyReport> LocalEvents::verify(const std::string& table) {
  COBBLE_TRY(host_.check_reachable());
  COBBLE_ASSIGN(const TableOptions options, options_of(table));
  Catalog& catalog = host_.truth().catalog;
  COBBLE_ASSIGN(const StateRows rows, catalog.state(table, row::split));
  VerifyReport report;
  for (const auto& [name, value] : rows) {
    COBBLE_ASSIGN(const SplitJob job, SplitJob::from_row(value));
    if (job.state != SplitJob::State::completed) {
      continue;
    }
    const Result<void> sound = Splitter(host_, table, options, job).verify();
    COBBLE_TRY(sound || sound.error().code == ErrorCode::corrupt ? Result<void>() : sound);
    COBBLE_ASSIGN(StateRows since, catalog.state(table, name));
    if (const SplitInfo info = job.info(); !sound && since[name] == value) {
      report.damage.push_back(
          fmt::format("ID {}, bucket {}: {}", quote(info.id), info.bucket, sound.error().message));
    }
    report.files += 1;
    report.records += job.digest.events;
    report.bytes += job.digest.bytes;
  }
  return report;
}

Result<bool> LocalEvents::do_duties() {
  Catalog& catalog = host_.truth().catalog;
  COBBLE_ASSIGN(const auto tables, catalog.table_names());
  const std::lock_guard lock(splitting_);
  const bool tunes = now_of(host_) >= next_tuning_;
  next_tuning_ = tunes ? now_of(host_) + tuning_period : next_tuning_;
  bool more = false;
  Result<void> outcome;
  for (const std::string& table : tables) {
    const Result<TableOptions> options = options_of(table);
    if (!options) {
      continue;
    }
    COBBLE_TRY(host_.leases() != nullptr ? host_.leases()->acquire("events") : Fence());
    const auto tend_table = [&]() -> Result<void> {
      COBBLE_TRY(unless_conflict(expire(table, *options)));
      COBBLE_ASSIGN(const bool splitting, advance_splits(table, *options));
      more = more || splitting;
      COBBLE_TRY(tunes ? events::tune(host_, table, *options, now_of(host_), least_buckets_unasked)
                       : TuneReport());
      return {};
    };
    if (const Result<void> tended = unless_conflict(tend_table()); !tended) {
      outcome = tended.error().within("table " + table);
    }
  }
  return outcome || more ? Result(more) : outcome.error();
}

void LocalEvents::run_errands() {
  note("buffering", writer_.flush());
  const std::lock_guard queueing(queueing_);
  std::unique_lock lock(mutex_);
  const auto found = std::exchange(detections_, {});
  lock.unlock();
  for (const auto& [name, detection] : found) {
    // One that is lost is made again by the next reader.
    std::ignore =
        queue_split(host_.truth().catalog, detection.table, detection.bucket, detection.split);
  }
}

bool LocalEvents::tend() {
  run_errands();
  const Result<bool> more = do_duties();
  note("events", more || more.error().code == ErrorCode::locked ? Result<void>() : more.error());
  return more && *more;
}

void LocalEvents::start_errands() {
  if (background_) {
    std::call_once(errands_started_, [this] {
      errands_.start(
          "cobble-events",
          [this] {
            run_errands();
            return 200ms;
          },
          50ms);
    });
  }
}

void LocalEvents::take_duties() {
  next_tuning_ = now_of(host_) + tuning_period;
  duties_.start("cobble-split", [this] { return tend() ? 1ms : 1000ms; }, 1s);
}

void LocalEvents::close(Task cancel) {
  errands_.stop();
  run_errands();
  cancel();
  duties_.stop();
}

void LocalEvents::note(std::string_view work, const Result<void>& outcome) {
  const std::lock_guard lock(mutex_);
  if (outcome) {
    problems_.erase(work);
  } else {
    problems_[work] = outcome.error().within(work).message;
  }
}

}  // namespace cobble

#include "events/writer.hpp"

#include "base/errors.hpp"
#include "base/random.hpp"
#include "base/task_group.hpp"
#include "catalog/races.hpp"
#include "events/tuning.hpp"
#include "types/table_rules.hpp"

namespace cobble::events {
namespace {

constexpr std::uint64_t most_buffered_bytes = 128 * mebibyte;
constexpr unsigned most_attempts = 8;

std::int64_t time_of(const Event& event) { return event.time.time_since_epoch().count(); }

}  // namespace

Result<WriteToken> commit_records(Host& host, const std::string& table, const StateChange& change,
                                  const std::function<Result<void>(PendingWrite&)>& fill) {
  COBBLE_ASSIGN(UploadPlan plan,
                host.truth().catalog.plan_write(
                    {.table = table, .requirements = {.type = ValueType::events}}));
  PendingWrite write(host.truth(), table, std::move(plan));
  COBBLE_TRY(fill(write));
  COBBLE_ASSIGN(const CommitReceipt receipt, write.commit(change));
  COBBLE_TRY(host.show_write(table, write.files()));
  return receipt.token;
}

std::int64_t now_of(const Host& host) {
  return std::chrono::microseconds(host.truth().catalog.clock().now().time_since_epoch()).count();
}

Result<void> KnownArrangement::extend(Catalog& catalog, const std::string& table,
                                      const EventOptions& options,
                                      const std::set<std::int64_t>& slices, std::int64_t now) {
  const std::int64_t oldest = slice_of(horizon(options, now), options);
  std::erase_if(arrangement.slices, [&](const auto& slice) { return slice.first < oldest; });
  if (!has_seals) {
    COBBLE_ASSIGN(const StateRows rows, catalog.state(table, "seal"));
    for (const auto& [name, value] : rows) {
      if (name == row::seals) {
        seals = value;
      } else {
        arrangement.generations[name.substr(row::seal.size())] =
            static_cast<std::uint32_t>(std::stoul(value));
      }
    }
    has_seals = true;
  }
  std::vector<std::int64_t> lacking;
  std::vector<std::string> names{row::settings};
  for (const std::int64_t slice : slices) {
    if (slice >= oldest && !arrangement.slices.contains(slice)) {
      lacking.push_back(slice);
      names.push_back(slice_row(slice));
    }
  }
  for (unsigned attempts = 1; !lacking.empty(); ++attempts) {
    COBBLE_ASSIGN(StateRows rows, catalog.state(table, names));
    const std::string settings = settings_to_row(current_settings(rows, options));
    StateChange begun;
    for (const std::int64_t slice : lacking) {
      if (rows.try_emplace(slice_row(slice), settings).second) {
        begun.expected[slice_row(slice)] = std::nullopt;
        begun.changed[slice_row(slice)] = settings;
        begun.changed[row::slices] = random_name();
      }
    }
    const auto stored = begun.changed.empty() ? WriteToken{} : catalog.change_state(table, begun);
    if (stored) {
      for (const std::int64_t slice : std::exchange(lacking, {})) {
        arrangement.slices[slice] = settings_from_row(rows.at(slice_row(slice)));
      }
    } else if (stored.error().code != ErrorCode::conflict || attempts == most_attempts) {
      return stored.error();
    }
  }
  return {};
}

Result<WriteToken> Writer::commit(const std::string& table, std::span<const Event> events,
                                  KnownArrangement& known, bool by_bucket) {
  Catalog& catalog = host_.truth().catalog;
  COBBLE_ASSIGN(const TableOptions options, host_.table_options(table));
  COBBLE_TRY(options.type == ValueType::events ? Result<void>() : table_not_found(table));
  std::set<std::int64_t> slices;
  for (const Event& event : events) {
    slices.insert(slice_of(time_of(event), options.events));
  }
  COBBLE_TRY(known.extend(catalog, table, options.events, slices, now_of(host_)));
  // A seal, an expiry or a drop since these were read makes the commit fail.
  StateChange conditions;
  if (!by_bucket) {
    conditions.expected[row::seals] = known.seals;
  }
  for (const std::int64_t slice : slices) {
    if (const auto found = known.arrangement.slices.find(slice);
        found != known.arrangement.slices.end()) {
      conditions.expected[slice_row(slice)] = settings_to_row(found->second);
    }
  }
  return commit_records(host_, table, conditions, [&](PendingWrite& write) -> Result<void> {
    if (write.plan().options.partitions != options.partitions ||
        write.plan().options.events != options.events) {
      return lost_race(fmt::format("table {} changed", quote(table)));
    }
    Packer packer(options, known.arrangement,
                  [&](std::uint32_t partition, std::string_view key, std::string_view value) {
                    return write.add_to(partition, key, value);
                  });
    std::vector<std::string> buckets;
    packer.touched = by_bucket ? &buckets : nullptr;
    for (const Event& event : events) {
      if (known.arrangement.slices.contains(slice_of(time_of(event), options.events))) {
        COBBLE_TRY(packer.add(event.id, {{time_of(event), event.event_id}, event.items}));
      }
    }
    const auto& sealed = known.arrangement.generations;
    for (const std::string& bucket : buckets) {
      conditions.expected[row::seal + bucket] =
          sealed.contains(bucket) ? std::optional(std::to_string(sealed.at(bucket))) : std::nullopt;
    }
    return packer.finish();
  });
}

Result<WriteToken> Writer::lead(std::unique_lock<std::mutex>& lock,
                                const std::shared_ptr<Batch>& own) {
  const std::string& table = own->table;
  changed_.wait(lock, [&] { return own->outcome || !committing_.contains(table); });
  if (own->outcome) {
    return *own->outcome;
  }
  committing_.insert(table);
  Batches group;
  std::vector<Event> events;
  for (const auto& batch : waiting_) {
    if (batch->table == table) {
      events.insert(events.end(), group.emplace_back(batch)->events.begin(), batch->events.end());
    }
  }
  KnownArrangement known = std::move(known_[table]);
  known_.erase(table);
  lock.unlock();

  Result<WriteToken> outcome = Error();
  const Result<void> ran = without_exceptions([&]() -> Result<void> {
    // Of two that are alike, the first to arrive stays first.
    std::ranges::stable_sort(events, [](const Event& left, const Event& right) {
      return std::tie(left.id, right.time, right.event_id) <
             std::tie(right.id, left.time, left.event_id);
    });
    outcome = commit(table, events, known, false);
    for (unsigned attempts = 1;
         !outcome && outcome.error().code == ErrorCode::conflict && attempts < most_attempts;
         ++attempts) {
      outcome = commit(table, events, known = {}, attempts > 1);
    }
    return {};
  });
  outcome = ran ? outcome : ran.error();

  lock.lock();
  if (outcome) {
    known_[table] = std::move(known);
  }
  for (const auto& batch : group) {
    // A buffered batch waits for better times, unless there will be none.
    if (outcome || batch->bytes.empty() || outcome.error().code < ErrorCode::conflict) {
      batch->outcome = outcome;
      buffered_bytes_ -= batch->bytes.size();
    }
  }
  waiting_.remove_if([](const auto& batch) { return batch->outcome.has_value(); });
  committing_.erase(table);
  changed_.notify_all();
  return outcome;
}

Result<WriteToken> Writer::write(const std::string& table, std::span<const Event> events) {
  const auto batch = std::make_shared<Batch>(Batch{table, {events.begin(), events.end()}});
  std::unique_lock lock(mutex_);
  waiting_.push_back(batch);
  return lead(lock, batch);
}

Result<void> Writer::buffer(const std::string& table, std::span<const Event> events) {
  const auto batch = std::make_shared<Batch>(Batch{table, {events.begin(), events.end()}});
  for (const Event& event : events) {
    batch->bytes.append(event.id).append(event.event_id).append(event.items);
  }
  batch->bytes.append(events.size() * sizeof(Event), ' ');  // So that it counts all its memory.
  ByteReader copy(batch->bytes);
  for (Event& event : batch->events) {
    event = {copy.bytes(event.id.size()), event.time, copy.bytes(event.event_id.size()),
             copy.bytes(event.items.size())};
  }
  const std::lock_guard lock(mutex_);
  if (buffered_bytes_ + batch->bytes.size() > most_buffered_bytes) {
    return fail(ErrorCode::overloaded,
                "the buffer of {} MiB is full; retry later, or write synchronously",
                most_buffered_bytes / mebibyte);
  }
  if (!events.empty()) {
    buffered_bytes_ += batch->bytes.size();
    waiting_.push_back(batch);
  }
  return {};
}

Result<void> Writer::flush() {
  std::unique_lock lock(mutex_);
  std::map<std::string, std::shared_ptr<Batch>> last_of_table;
  for (const auto& batch : waiting_) {
    if (!batch->bytes.empty()) {
      last_of_table[batch->table] = batch;
    }
  }
  Result<void> outcome;
  for (const auto& [table, batch] : last_of_table) {
    if (const auto written = lead(lock, batch); !written) {
      outcome = written.error().within("buffered events of table " + table);
    }
  }
  return outcome;
}

}  // namespace cobble::events

// Reads, writes and settings of events tables.
#include "events/local_events.hpp"

#include "base/errors.hpp"
#include "base/json.hpp"
#include "replica/cached_reader.hpp"
#include "types/table_rules.hpp"

#include <deque>
#include <ranges>

namespace cobble {

using namespace events;

namespace {

/// That await their turn to be stored.
constexpr std::size_t most_detections = 1024;
constexpr std::uint32_t most_events_without_waiting = 500;

Error blocked(std::string_view id) {
  return fail(ErrorCode::forbidden, "ID {} is blocked; `cobble events unblock` lifts that",
              quote(id));
}

Result<void> check_range(const EventRange& range, const Routes& routes) {
  COBBLE_TRY(check_id(range.id));
  COBBLE_TRY(Filter::parse(range.filter));
  if (range.start && range.end && *range.end < *range.start) {
    return fail(ErrorCode::invalid_argument, "the range ends before it starts");
  }
  return routes.is_blocked(range.id) ? blocked(range.id) : Result<void>();
}

/// `compacted` keeps the items that had to be rewritten.
Result<void> check_items(Event& event, std::deque<std::string>& compacted) {
  JsonReader json(event.items);
  if (json.peek() != JsonKind::object) {
    return fail(ErrorCode::invalid_value, "its items must be a JSON object");
  }
  COBBLE_TRY(validate_json(event.items));
  if (event.items.find_first_of(" \t\r\n") != std::string_view::npos) {
    append_compact_json(compacted.emplace_back(), event.items);
    event.items = compacted.back();
  }
  return {};
}

}  // namespace

Result<TableOptions> LocalEvents::options_of(const std::string& table) {
  COBBLE_ASSIGN(TableOptions options, host_.table_options(table));
  if (options.type != ValueType::events) {
    return check_requirements(table, options, {.type = ValueType::events}).error();
  }
  return options;
}

Result<std::shared_ptr<const Routes>> LocalEvents::routes_of(const std::string& table) {
  COBBLE_ASSIGN(auto rows, host_.published_state(table));
  return routes_from(table, std::move(rows));
}

std::shared_ptr<const Routes> LocalEvents::routes_from(const std::string& table,
                                                       std::shared_ptr<const StateRows> rows) {
  const std::lock_guard lock(mutex_);
  auto& [known, routes] = routes_[table];
  if (known != rows) {
    routes = std::make_shared<const Routes>(*rows);
    known = std::move(rows);
  }
  return routes;
}

Result<std::shared_ptr<const Routes>> LocalEvents::admit(const std::string& table,
                                                         const EventRange& range) {
  COBBLE_ASSIGN(auto routes, routes_of(table));
  COBBLE_TRY(check_range(range, *routes));
  reads_.add();
  return routes;
}

Result<WriteToken> LocalEvents::write(const std::string& table, std::span<const Event> events,
                                      Durability durability) {
  if (events.size() > max_records_per_write) {
    return fail(ErrorCode::too_large,
                "the write has {} events; the limit is {}; split it, or import", events.size(),
                max_records_per_write);
  }
  COBBLE_TRY(durability == Durability::synced ? host_.check_reachable() : Result<void>());
  Result<TableOptions> options = options_of(table);
  const bool is_new = !options && options.error().code == ErrorCode::table_not_found;
  COBBLE_ASSIGN(const TableOptions settings,
                is_new ? TableOptions{.type = ValueType::events} : options);
  COBBLE_ASSIGN(const auto routes,
                is_new ? std::make_shared<const Routes>(StateRows()) : routes_of(table));
  auto checked = std::ranges::to<std::vector>(events);
  std::deque<std::string> compacted;
  const std::int64_t now = now_of(host_);
  for (Event& event : checked) {
    Result<void> valid = check_event(event, settings.events, now);
    valid = valid ? check_items(event, compacted) : valid;
    COBBLE_TRY(valid ? valid
                     : valid.error().within(fmt::format("event {}", &event - checked.data() + 1)));
    COBBLE_TRY(routes->is_blocked(event.id) ? blocked(event.id) : Result<void>());
  }
  if (is_new) {
    const Result<void> made = host_.create_table(table, settings);
    COBBLE_TRY(made || made.error().code == ErrorCode::table_exists ? Result<void>() : made);
    COBBLE_TRY(options_of(table));
  }
  if (durability == Durability::buffered) {
    start_errands();
    COBBLE_TRY(writer_.buffer(table, checked));
  }
  COBBLE_ASSIGN(const WriteToken token,
                durability == Durability::synced ? writer_.write(table, checked) : WriteToken{});
  written_.add(events.size());
  return token;
}

Result<EventPage> LocalEvents::read(const std::string& table, const EventRange& range,
                                    const Paging& paging) {
  COBBLE_ASSIGN(const TableOptions options, options_of(table));
  COBBLE_ASSIGN(const auto routes, admit(table, range));
  return read_through(host_.reader(), table, options, *routes, range, paging);
}

std::optional<EventPage> LocalEvents::read_cached(const std::string& table, const EventRange& range,
                                                  const Paging& paging) {
  const auto at_hand = host_.at_hand(table);
  if (!at_hand || paging.page_size > most_events_without_waiting || !range.filter.empty()) {
    return std::nullopt;
  }
  const Result<TableOptions> options = options_of(table);
  const auto routes = routes_from(table, at_hand->published);
  if (!options || routes->mode == SplitMode::shadow || !check_range(range, *routes)) {
    return std::nullopt;
  }
  CachedReader reader(at_hand->replica);
  Result<EventPage> page = read_through(reader, table, *options, *routes, range, paging);
  reads_.add(page ? 1 : 0);
  return page ? std::optional(std::move(*page)) : std::nullopt;
}

Result<EventPage> LocalEvents::read_through(Reader& reader, const std::string& table,
                                            const TableOptions& options, const Routes& routes,
                                            const EventRange& range, const Paging& paging) {
  const std::int64_t now = now_of(host_);
  bool met_split = false;
  const auto read = [&](bool uses_splits) -> Result<EventPage> {
    Asker asker(reader, table, options, {.after = range.after});
    Reading reading{asker,
                    routes,
                    range,
                    now,
                    [&](const Bucket& bucket, const SplitRoute* route) {
                      if (routes.mode != SplitMode::off && options.partitions > 1) {
                        detect(table, bucket, route);
                      }
                    },
                    uses_splits};
    COBBLE_ASSIGN(EventPage page, read_page(reading, paging));
    met_split = reading.met_split;
    split_reads_.add(met_split && uses_splits ? 1 : 0);
    fallbacks_.add(reading.fallbacks);
    return page;
  };
  COBBLE_ASSIGN(EventPage page, read(routes.mode == SplitMode::on));
  partial_reads_.add(page.partial ? 1 : 0);
  if (routes.mode == SplitMode::shadow && met_split && !range.deadline) {
    // A write between two reads is no mismatch, so the original has to differ twice alike.
    if (const auto shadow = read(true); shadow && shadow->events != page.events) {
      const auto again = read(false);
      mismatches_.add(again && again->events == page.events ? 1 : 0);
    }
  }
  return page;
}

Result<EventAggregate> LocalEvents::aggregate(const std::string& table, const EventRange& range,
                                              std::string_view distinct) {
  COBBLE_ASSIGN(const TableOptions options, options_of(table));
  COBBLE_ASSIGN(const auto routes, admit(table, range));
  Asker asker(host_.reader(), table, options, {.after = range.after});
  Reading reading{asker, *routes, range, now_of(host_), nullptr};
  return events::aggregate(reading, distinct);
}

void LocalEvents::detect(const std::string& table, const Bucket& bucket, const SplitRoute* route) {
  const std::uint64_t split = route != nullptr ? route->split : 0;
  start_errands();
  const std::lock_guard lock(mutex_);
  if (detections_.size() < most_detections) {
    detections_.try_emplace(fmt::format("{} {} {}", table, split, bucket.stem()),
                            Detection{table, bucket, split});
  }
}

Result<void> LocalEvents::publish(const std::string& table, StateChange::Rows rows) {
  COBBLE_TRY(host_.check_reachable());
  COBBLE_TRY(options_of(table));
  COBBLE_TRY(host_.truth().catalog.change_state(table, {.changed = std::move(rows)}));
  return host_.await_readers(table);
}

Result<void> LocalEvents::set_blocked(const std::string& table, std::string_view id, bool blocked) {
  COBBLE_TRY(check_id(id));
  return publish(table, {{row::block + std::string(id),
                          blocked ? std::optional<std::string>("") : std::nullopt}});
}

Result<void> LocalEvents::set_split_mode(const std::string& table, SplitMode mode,
                                         std::optional<std::uint64_t> split_bytes) {
  StateChange::Rows rows{{row::mode, std::string(to_string(mode))}};
  if (split_bytes == 0U) {
    return fail(ErrorCode::invalid_argument, "a bucket cannot be split at 0 bytes");
  }
  if (split_bytes) {
    rows[row::split_bytes] = std::to_string(*split_bytes);
  }
  return publish(table, std::move(rows));
}

Result<Arrangement> LocalEvents::arrange(const std::string& table,
                                         const std::set<std::int64_t>& slices) {
  // The import that asks may be about to make the table.
  const Result<TableOptions> options = options_of(table);
  COBBLE_TRY(options || options.error().code == ErrorCode::table_not_found ? Result<void>()
                                                                           : options.error());
  KnownArrangement known;
  COBBLE_TRY(known.extend(host_.truth().catalog, table, options ? options->events : EventOptions(),
                          slices, now_of(host_)));
  return std::move(known.arrangement);
}

void LocalEvents::describe(Status& status) {
  const auto counter = [](const char* name, const char* help, const Counter& count) {
    return Metric{name, help, Metric::Kind::counter, count.value()};
  };
  status.metrics.insert(
      status.metrics.end(),
      {counter("cobble_events_written_total", "Events taken by writes.", written_),
       counter("cobble_event_reads_total", "Pages and aggregates read.", reads_),
       counter("cobble_event_partial_reads_total", "Pages that a deadline cut short.",
               partial_reads_),
       counter("cobble_event_split_reads_total", "Pages read from the children of a split.",
               split_reads_),
       counter("cobble_event_fallbacks_total", "Reads of a child that went to its original.",
               fallbacks_),
       counter("cobble_event_mismatches_total", "Pages whose shadow read differed.", mismatches_),
       {"cobble_event_buffer_bytes", "Buffered events that are not yet stored.",
        Metric::Kind::gauge, writer_.buffered_bytes()}});
  const std::lock_guard lock(mutex_);
  for (const auto& [work, problem] : problems_) {
    status.problems.push_back(problem);
  }
}

}  // namespace cobble

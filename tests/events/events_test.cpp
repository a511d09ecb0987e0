#include "events/event_model.hpp"
#include "log/pending_write.hpp"

#include <future>
#include <numeric>

namespace cobble::test {
namespace {

using namespace std::chrono_literals;

/// A table with one wide ID, whose split has been detected.
struct WideTable {
  explicit WideTable(EventOptions options = {}) {
    store.open();
    store.database()
        .create_table("t", {.type = ValueType::events, .partitions = 4, .events = options})
        .value();
    events().set_split_mode(SplitMode::on, 20'000).value();
    add(0, 500);
    check();
  }

  [[nodiscard]] Events events() const { return store.table().events(); }
  void add(int first, int count, char letter = 'x') {
    std::vector<OwnedEvent> batch;
    for (int number = first; number < first + count; ++number) {
      batch.push_back({"wide", start + (number * 1ms), "e",
                       fmt::format(R"({{"text":"{}"}})", std::string(100, letter))});
    }
    write_all(events(), batch).value();
    model.add(batch);
  }
  void check() {
    REQUIRE(joined_pages(events(), {.id = "wide"}, {.page_size = 64}) ==
            model.lines({.id = "wide"}));
  }
  /// Takes one step, and gives the split's state.
  [[nodiscard]] std::string tend() const {
    store.backend().local_events().tend();
    const auto splits = events().splits().value().splits;
    return splits.empty() ? "gone" : splits.front().state;
  }
  [[nodiscard]] std::uint64_t live_bytes() const { return store.table().info().value().live_bytes; }

  TestStore store;
  EventTime start = store.clock->now();
  EventModel model;
};

}  // namespace

TEST_CASE("a split goes on after a restart in each phase, and a retried event still appears once") {
  WideTable table;
  std::set<std::string> states;
  for (int step = 0; !states.contains("COMPLETED"); ++step) {
    REQUIRE(step < 50);
    states.insert(table.tend());
    table.store.open();
    table.add(490 + step, 2, 'y');  // At first these repeat sealed events, with other items.
    table.check();
  }
  CHECK(states == std::set<std::string>{"PLANNING", "SPLITTING", "VALIDATING", "COMPLETED"});
  const SplitInfo split = table.events().splits().value().splits.at(0);
  CHECK(split.events == 500);
  CHECK(split.child_bytes.size() > 4);
  CHECK(std::reduce(split.child_bytes.begin(), split.child_bytes.end()) == split.bytes);
  CHECK(table.store.metric("cobble_event_split_reads_total") > 0);
  CHECK(table.store.metric("cobble_event_fallbacks_total") == 0);
}

TEST_CASE("erasing or expiry in any phase of a split leaves nothing behind") {
  const int steps = GENERATE(1, 2, 5, 40);
  const bool expires = GENERATE(false, true);
  WideTable table({.retention = 24h, .slice = 24h});
  for (int step = 0; step < steps; ++step) {
    REQUIRE(table.tend() != "FAILED");
  }
  if (expires) {
    table.store.clock->advance(100h);
  } else {
    table.events().erase("wide").value();
  }
  CHECK(table.tend() == "gone");
  CHECK(table.events().read({.id = "wide"}).value().events.empty());
  table.store.database().compact_table("t").value();
  CHECK(table.live_bytes() < 100);  // An entry of the directory may await a compaction.
}

TEST_CASE("a child that a replica lacks is read from the original, and verify finds it") {
  WideTable table;
  table.events().tune().value();
  LocalBackend& backend = table.store.backend();
  const StateRows rows = backend.truth().catalog.state("t", events::row::route).value();
  const std::string bytes = events::from_row(rows.begin()->second);
  ByteReader in(bytes);
  const auto route = events::SplitRoute::decode(in);
  PendingWrite write(backend.truth(), "t",
                     backend.truth().catalog.plan_write({.table = "t"}).value());
  write
      .add_to(route.partition_of_child(1, 4), route.bucket.child_prefix(route.split, 1),
              std::nullopt)
      .value();
  write.commit().value();
  backend.await_readers("t").value();

  table.check();
  CHECK(table.store.metric("cobble_event_fallbacks_total") > 0);
  CHECK(table.events().verify().value().damage.size() == 1);
}

TEST_CASE("minute buckets of a few bytes become longer, in future slices only") {
  TestStore store;
  store.open();
  const Events events =
      store.database()
          .create_table("t", {.type = ValueType::events, .events = {.bucket = 60s}})
          .value()
          .events();
  EventModel model;
  const auto write_an_hour = [&] {
    std::vector<OwnedEvent> batch;
    for (int minute = 1; minute <= 60; ++minute) {
      batch.push_back({"id", store.clock->now() - (minute * 1min), "e",
                       fmt::format(R"({{"a":"{}"}})", std::string(5000, 'x'))});
    }
    write_all(events, batch).value();
    model.add(batch);
    return store.table().info().value().keys;
  };
  const std::uint64_t first = write_an_hour();
  const TuneReport report = events.tune().value();
  CHECK((report.changed && report.bucket_s == 86'400));
  CHECK(report.summary.contains("60 s buckets"));
  store.clock->advance(2h);
  const std::uint64_t second = write_an_hour();
  CHECK(second == 2 * first);
  store.clock->advance(std::chrono::weeks(1));
  CHECK(write_an_hour() - second < first / 4);
  CHECK(joined_pages(events, {.id = "id"}, {.page_size = 7}) == model.lines({.id = "id"}));
}

TEST_CASE("a deadline gives a gap-free prefix, and its tokens lead to the end") {
  WideTable table({.bucket = 1s});
  table.add(2000, 1);
  table.add(5000, 1);
  CHECK(joined_pages(table.events(), {.id = "wide", .deadline = 0ms}, {.page_size = 1000}) ==
        table.model.lines({.id = "wide"}));
}

TEST_CASE("a page is read without waiting only if it is small and cached, and is then current") {
  WideTable table;
  const EventRange range{.id = "wide"};
  const auto at_once = [&](std::uint32_t page_size = 100) {
    return table.store.backend().local_events().read_cached("t", range, {.page_size = page_size});
  };
  const auto expect_cold_then_current = [&] {
    const std::uint64_t disk_reads = table.store.metric("cobble_disk_reads_total");
    const std::uint64_t pages = table.store.metric("cobble_event_reads_total");
    CHECK_FALSE(at_once());
    CHECK(table.store.metric("cobble_disk_reads_total") == disk_reads);
    CHECK(table.store.metric("cobble_event_reads_total") == pages);
    const EventPage expected = table.events().read(range).value();
    const EventPage page = at_once().value_or(EventPage());
    CHECK(page.events == expected.events);
    CHECK(page.next_page_token == expected.next_page_token);
  };
  table.store.open();
  expect_cold_then_current();
  table.add(500, 20);
  expect_cold_then_current();
  table.events().tune().value();  // The original is cached, but its children are not.
  expect_cold_then_current();
  CHECK(table.store.metric("cobble_event_fallbacks_total") == 0);

  table.check();
  CHECK_FALSE(at_once(10'000));
  table.events().set_blocked("wide", true).value();
  CHECK_FALSE(table.events().read(range));
  CHECK_FALSE(at_once());
}

TEST_CASE("late events, blocked IDs and use by key are refused") {
  WideTable table({.accept_limit = 1h});
  const Events events = table.events();
  check_error(write_all(events, {{"a", table.start, "e"}, {"a", table.start - 2h, "e"}}),
              ErrorCode::invalid_value, "event 2");
  CHECK(events.aggregate({.id = "a"}).value().count == 0);
  events.set_blocked("wide", true).value();
  check_error(events.read({.id = "wide"}), ErrorCode::forbidden, "blocked");
  check_error(write_all(events, {{"wide", table.start, "f"}}), ErrorCode::forbidden, "blocked");
  events.set_blocked("wide", false).value();
  check_error(table.store.table().batch_get({"e"}), ErrorCode::invalid_argument, "holds events");
  check_error(table.store.table().remove("e"), ErrorCode::invalid_argument, "holds events");
  check_error(table.store.database().prepare_table("t"), ErrorCode::invalid_argument,
              "no versions");
  const std::string token = events.read({.id = "wide"}).value().next_page_token;
  check_error(events.read({.id = "a"}, {.page_token = token}), ErrorCode::invalid_argument,
              "token");
  table.check();
}

TEST_CASE("a bucket of large events is read in pieces") {
  TestStore store;
  store.options.max_read_bytes = 20 * mebibyte;
  store.open();
  std::vector<OwnedEvent> batch;
  batch.reserve(50);
  for (int number = 0; number < 50; ++number) {
    batch.push_back({"id", store.clock->now() - (number * 1ms), "e",
                     fmt::format(R"({{"k":"{}{}"}})", number, std::string(500'000, 'x'))});
  }
  const Events events = store.table().events();
  write_all(events, batch).value();
  CHECK(joined_pages(events, {.id = "id"}, {.page_size = 1000}).size() == 50);
  CHECK(events.aggregate({.id = "id", .filter = R"({"k":1})"}).value().count == 0);
}

TEST_CASE("an import commits only into the table that it was arranged for") {
  TestStore store;
  store.open();
  write_file(store.directory / "in.jsonl", R"({"id":"a","time":"2027-01-01"})");
  const bool existed = GENERATE(false, true);
  if (existed) {
    store.database().create_table("t", {.type = ValueType::events}).value();
  }
  const auto remake = [&](const ImportProgress&) {
    std::ignore = store.database().drop_table("t");
    store.database()
        .create_table("t", {.type = ValueType::events, .events = {.slice = existed ? 168h : 24h}})
        .value();
  };
  CHECK_FALSE(store.table().import(
      {.sources = {store.directory / "in.jsonl"}, .time = "time", .on_progress = remake}));
}

TEST_CASE("an erase beside a write that begins a slice leaves nothing to come back") {
  WideTable table;
  const Events events = table.events();
  for (int week = 1; week <= 12; ++week) {
    const EventTime time = table.start + std::chrono::weeks(week);
    {
      const std::jthread writer([&] { std::ignore = write_all(events, {{"a", time, "first"}}); });
      events.erase("a").value();
    }
    const std::uint64_t left = events.aggregate({.id = "a"}).value().count;
    write_all(events, {{"a", time, "second"}}).value();
    CHECK(events.aggregate({.id = "a"}).value().count == left + 1);
  }
}

TEST_CASE("no write fails while many buckets are being sealed") {
  WideTable table;
  const Events events = table.events();
  events.set_split_mode(SplitMode::on, 1).value();
  std::vector<OwnedEvent> batch(12);
  for (OwnedEvent& event : batch) {
    event = {std::to_string(&event - batch.data()), table.start, "e"};
  }
  write_all(events, batch).value();
  std::ranges::for_each(batch,
                        [&](const OwnedEvent& event) { events.read({.id = event.id}).value(); });
  auto splitting = std::async(std::launch::async, [&] { return events.tune(); });
  std::uint64_t count = 1;
  for (; splitting.wait_for(0s) != std::future_status::ready; ++count) {
    write_all(events, {{"0", table.start, std::to_string(count)}}).value();
  }
  CHECK(outcome(splitting.get()) == "ok");
  CHECK(joined_pages(events, {.id = "0"}, {}).size() == count);
}

TEST_CASE("buffered events are stored when the store closes") {
  WideTable table;
  table.events().write_buffered(std::array{Event{"a", table.start, "e"}}).value();
  table.store.open();
  CHECK(table.events().aggregate({.id = "a"}).value().count == 1);
}

TEST_CASE("times are read as people write them, or refused by name") {
  const auto read = [](std::string_view text, std::string_view format = {}) {
    return time_text(parse_time(text, format).value());
  };
  CHECK(read("2027-01-01T02:00:00.123456789+02:00") == "2027-01-01T00:00:00.123456Z");
  CHECK(read("2027-01-01") == "2027-01-01T00:00:00Z");
  CHECK(read("2027/1/2 3:04") == "2027-01-02T03:04:00Z");
  CHECK(read("1798761600") == "2027-01-01T00:00:00Z");
  CHECK(read("1798761600.5") == "2027-01-01T00:00:00.500Z");
  CHECK(read("1798761600123") == "2027-01-01T00:00:00.123Z");
  CHECK(read("1798761600123456789") == "2027-01-01T00:00:00.123456Z");
  CHECK(read("-1", "ms") == "1969-12-31T23:59:59.999Z");
  CHECK(read("02/01/2027", "%d/%m/%Y") == "2027-01-02T00:00:00Z");
  CHECK(read("01/02/2027 03:04 PM UTC", "%m/%d/%Y %I:%M %p %Z") == "2027-01-02T15:04:00Z");
  CHECK(read("2 Jan 2027 12:00 am -0800", "%d %b %Y %I:%M %p %z") == "2027-01-02T08:00:00Z");
  CHECK_FALSE(parse_time("2027-01-02 12:00 PST", "%F %R %Z"));
  CHECK(parse_time("1/2/2027").error().message.contains("ambiguous"));
  CHECK_FALSE(parse_time("2 Jan 2027").error().message.contains("ambiguous"));
  CHECK_FALSE(parse_time("01/02/27", "%d/%m/%Y"));
  for (const std::string_view bad :
       {"02/01/2027", "2027-02-30", "2027-01-01T25:00:00Z", "soon", "2027-01-01 00:00 EST"}) {
    INFO(bad);
    REQUIRE_FALSE(parse_time(bad));
    CHECK(parse_time(bad).error().message.contains(bad));
  }
}

}  // namespace cobble::test

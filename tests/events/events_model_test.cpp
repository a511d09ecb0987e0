// Joined pages equal a model, whatever happens to the table between them.
#include "events/event_model.hpp"

#include <filesystem>

namespace cobble::test {
namespace {

using namespace std::chrono_literals;

class EventRun {
 public:
  explicit EventRun(std::uint64_t seed) : dice_(seed) {
    store_.open();
    store_.database()
        .create_table("t", {.type = ValueType::events,
                            .partitions = 3,
                            .compression = seed % 2 == 0 ? Compression::zstd : Compression::none,
                            .events = {.retention = 10h,
                                       .slice = 4h,
                                       .bucket = 1h,
                                       .event_buckets = 1 + static_cast<std::uint32_t>(seed % 3)}})
        .value();
    events().set_split_mode(SplitMode::on, 3000).value();
  }

  void step() {
    const std::uint64_t choice = pick(100);
    if (choice < 35) {
      const auto batch = some_events();
      write_all(events(), batch).value();
      model_.add(batch);
    } else if (choice < 40) {
      import(some_events());
    } else if (choice < 42) {
      const std::string id = some_id();
      events().erase(id).value();
      model_.erase(id);
    } else if (choice < 46) {
      store_.clock->advance(37min);
    } else if (choice < 51) {
      restart(choice == 50);
    } else if (choice < 65) {
      disturb();
    } else {
      check(some_range());
    }
  }

  void finish() {
    note_splits();
    CHECK(events().verify().value().damage.empty());
    store_.database().compact_table("t").value();
    restart(true);
    for (const char* const id : {"wide", "w", "other"}) {
      check({.id = id});
    }
    CHECK(store_.database().verify().value().damage.empty());
    CHECK(store_.database().status().value().problems.empty());
    CHECK(states_seen_.contains("COMPLETED"));
    CHECK_FALSE(states_seen_.contains("FAILED"));
  }

 private:
  std::uint64_t pick(std::uint64_t count) { return dice_() % count; }
  [[nodiscard]] Events events() const { return store_.table().events(); }
  std::string some_id() { return std::array{"wide", "wide", "wide", "w", "other"}.at(pick(5)); }
  /// Few enough that events repeat, and that many lie on a bucket's edge.
  EventTime some_time() {
    return std::chrono::floor<std::chrono::hours>(store_.clock->now()) -
           (pick(pick(3) == 0 ? 60 : 6) * 15min) - (pick(3) * 1us);
  }

  std::vector<OwnedEvent> some_events() {
    std::vector<OwnedEvent> batch(1 + pick(pick(4) == 0 ? 300 : 8));
    for (OwnedEvent& event : batch) {
      event = {some_id(), some_time(), std::string(1 + pick(3), static_cast<char>('a' + pick(12))),
               fmt::format(R"({{"kind":"k{}","text":"{}"}})", pick(4),
                           std::string(pick(pick(50) == 0 ? 9000 : 60), 'x'))};
    }
    return batch;
  }

  void import(const std::vector<OwnedEvent>& batch) {
    std::string lines;
    for (const OwnedEvent& event : batch) {
      protocol::append_json(lines, event.view());
      lines += '\n';
    }
    write_file(store_.directory / "events.jsonl", lines);
    store_.table().import({.sources = {store_.directory / "events.jsonl"}}).value();
    model_.add(batch);
  }

  /// What a crash leaves of a split is one of the steps that this may follow.
  void restart(bool without_index) {
    store_.close();
    if (without_index) {
      std::filesystem::remove_all(store_.options.data / "index");
    }
    store_.open();
  }

  void note_splits() {
    for (const SplitInfo& split : events().splits().value().splits) {
      states_seen_.insert(split.state);
    }
  }

  /// None of it changes what a read gives.
  void disturb() {
    const std::uint64_t choice = pick(40);
    if (choice == 0) {
      store_.database().compact_table("t").value();
    } else if (choice == 1) {
      events().tune().value();
    } else if (choice == 2) {
      events()
          .set_split_mode(std::array{SplitMode::on, SplitMode::on, SplitMode::shadow}.at(pick(3)))
          .value();
    } else if (choice < 8) {
      store_.backend().maintain();
    } else {
      store_.backend().local_events().tend();
      note_splits();
    }
  }

  EventRange some_range() {
    return {.id = some_id(),
            .start = pick(3) == 0 ? std::optional(some_time() - 20h) : std::nullopt,
            .end = pick(3) == 0 ? std::optional(some_time()) : std::nullopt,
            .filter = pick(3) == 0 ? fmt::format(R"({{"kind":"k{}"}})", pick(5)) : ""};
  }

  void check(EventRange range) {
    range.start = range.start && pick(2) == 0
                      ? std::min(some_time(), range.end.value_or(EventTime::max()))
                      : range.start;
    EventRange unexpired = range;
    const EventTime oldest = EventTime(store_.clock->now()) - 10h;
    unexpired.start =
        std::max(range.start.value_or(EventTime()), oldest - (oldest.time_since_epoch() % 4h));
    const auto wanted = model_.lines(unexpired);
    const Paging paging{.page_size = std::array{1U, 7U, 100U, 5000U}.at(pick(4)),
                        .page_bytes = pick(3) == 0 ? 500 : mebibyte};
    INFO(range.id << ' ' << range.filter << ", pages of " << paging.page_size);
    REQUIRE(joined_pages(events(), range, paging, [&] {
              pick(std::max<std::size_t>(1, wanted.size() / paging.page_size / 2)) == 0 ? disturb()
                                                                                        : void();
            }) == wanted);
    REQUIRE(events().aggregate(range).value().count == wanted.size());
    REQUIRE(store_.metric("cobble_event_mismatches_total") == 0);
  }

  std::mt19937_64 dice_;
  TestStore store_;
  EventModel model_;
  std::set<std::string> states_seen_;
};

}  // namespace

TEST_CASE("joined pages equal a model through splits, re-tunes, compactions, expiry and restarts") {
  const std::uint64_t seed = GENERATE(1, 2, 3);
  EventRun run(seed);
  for (int step = 0; step < 150; ++step) {
    INFO("seed " << seed << ", step " << step);
    run.step();
  }
  run.finish();
}

}  // namespace cobble::test

// Compares the store with a std::map over seeded histories, while other threads read.
#include "support/test_store.hpp"

#include <fmt/format.h>

#include <array>
#include <future>
#include <random>
#include <thread>

namespace cobble::test {
namespace {

constexpr std::size_t key_count = 48;

std::string key_of(std::size_t key) { return fmt::format("key {}", key); }

/// What a key holds after the step that wrote it; nothing if that step deleted it.
std::optional<std::string> value_at(std::size_t key, std::uint64_t step) {
  std::minstd_rand random((step * key_count) + key + 1);
  random.discard(2);
  if (step == 0 || random() % 5 == 0) {
    return std::nullopt;
  }
  const std::size_t size = std::array{0, 40, 1000, 3000, 20'000}[random() % 5];
  const std::string filler =
      random() % 2 == 0 ? random_bytes(size, random()) : std::string(size, 'c');
  return fmt::format("{} {}", step, filler);
}

/// For each key, the steps that wrote it. A reader may see any from the last one acknowledged
/// before its read to the last one begun before the read ended.
class History {
 public:
  History() { steps_.fill({0}); }

  void begin(std::size_t key, std::uint64_t step) {
    const std::lock_guard lock(mutex_);
    steps_[key].push_back(step);
  }
  void acknowledge() {
    const std::lock_guard lock(mutex_);
    for (std::size_t key = 0; key < key_count; ++key) {
      acknowledged_[key] = steps_[key].size() - 1;
    }
  }
  std::array<std::size_t, key_count> acknowledged() {
    const std::lock_guard lock(mutex_);
    return acknowledged_;
  }
  bool allows(std::size_t key, std::size_t since, std::optional<std::string_view> seen) {
    std::unique_lock lock(mutex_);
    const std::vector steps(steps_[key].begin() + static_cast<std::ptrdiff_t>(since),
                            steps_[key].end());
    lock.unlock();
    return std::ranges::any_of(steps,
                               [&](std::uint64_t step) { return value_at(key, step) == seen; });
  }

 private:
  std::mutex mutex_;
  std::array<std::vector<std::uint64_t>, key_count> steps_;
  std::array<std::size_t, key_count> acknowledged_{};
};

/// Returns the first thing that was wrong, or nothing.
std::string read_until(const std::atomic<bool>& stop, const Table& table, History& history,
                       std::uint64_t seed) {
  std::mt19937_64 random(seed);
  do {
    std::vector<std::size_t> numbers(1 + (random() % 12));
    std::vector<std::string> keys;
    keys.reserve(numbers.size());
    for (std::size_t& number : numbers) {
      keys.push_back(key_of(number = random() % key_count));
    }
    const auto since = history.acknowledged();
    auto promise = std::make_shared<std::promise<Result<Values>>>();
    if (random() % 2 == 0) {
      promise->set_value(table.batch_get(keys));
    } else {
      table.batch_get(std::vector<std::string_view>(keys.begin(), keys.end()), {},
                      [promise](Result<Values> values) { promise->set_value(std::move(values)); });
    }
    const Result<Values> values = promise->get_future().get();
    if (!values) {
      return outcome(values);
    }
    for (std::size_t index = 0; index < keys.size(); ++index) {
      if (!history.allows(numbers[index], since[numbers[index]], (*values)[index])) {
        return "a stale or wrong value of " + keys[index];
      }
    }
  } while (!stop);
  return {};
}

class ModelRun {
 public:
  explicit ModelRun(std::uint64_t seed) : random_(seed) {
    store_.options.io = seed % 2 == 0 ? IoMode::automatic : IoMode::pread;
    store_.options.cache_bytes = seed % 3 == 0 ? 8 * mebibyte : 200 * kibibyte;
    store_.environment.compaction = {.output_bytes = 100'000,
                                     .least_merged = 3,
                                     .least_waste_bytes = 1000,
                                     .most_small_files = 10};
    store_.open();
    store_.database()
        .create_table("t", {.type = ValueType::bytes,
                            .partitions = 3,
                            .compression = seed % 4 < 2 ? Compression::none : Compression::zstd})
        .value();
  }

  /// From one start to the next.
  void live_once() {
    std::atomic<bool> stop = false;
    std::vector<std::future<std::string>> readers;
    readers.reserve(2);
    for (int reader = 0; reader < 2; ++reader) {
      readers.push_back(std::async(std::launch::async, read_until, std::cref(stop), store_.table(),
                                   std::ref(history_), random_()));
    }
    auto tidier = std::async(std::launch::async, [&] {
      while (!stop) {
        store_.backend().maintain();
        std::this_thread::yield();
      }
    });
    Result<void> written;
    for (int steps = 0; steps < 25 && written; ++steps) {
      written = step();
    }
    stop = true;
    tidier.get();
    for (auto& reader : readers) {
      CHECK(reader.get() == "");
    }
    readers.clear();
    REQUIRE(outcome(written) == "ok");
    check();
    store_.close();
    if (random_() % 3 == 0) {
      std::filesystem::remove_all(store_.options.data / "index");
    }
    store_.open();
    check();
  }

 private:
  Result<void> step() {
    ++step_;
    std::map<std::string, std::optional<std::string>> changes;
    const bool by_import = random_() % 6 == 0;
    for (std::size_t count = 1 + (random_() % (by_import ? 30 : 6)); count > 0; --count) {
      const std::size_t key = random_() % key_count;
      if (auto value = value_at(key, step_); value || !by_import) {
        history_.begin(key, step_);
        changes[key_of(key)] = std::move(value);
      }
    }
    Contents puts;
    std::vector<Record> records;
    for (const auto& [key, value] : changes) {
      records.push_back({key, value});
      model_.erase(key);
      if (value) {
        model_[key] = puts[key] = *value;
      }
    }
    if (by_import) {
      COBBLE_TRY(import_all(store_, puts));
    } else {
      COBBLE_TRY(store_.table().write(records));
    }
    history_.acknowledge();
    switch (random_() % 30) {
      case 0: return store_.database().compact_table("t");
      case 1: return replace_with_same();
      default: return {};
    }
  }

  Result<void> replace_with_same() {
    if (!model_.empty()) {
      const auto partitions = static_cast<std::uint32_t>(1 + (random_() % 4));
      COBBLE_TRY(import_all(store_, model_,
                            {.requirements = {.partitions = partitions}, .replace = true}));
      has_previous_ = true;
    }
    return has_previous_ && random_() % 2 == 0 ? store_.database().rollback_table("t")
                                               : Result<void>();
  }

  void check() {
    REQUIRE((contents_of(store_.table()) == model_));
    CHECK(store_.table().info().value().keys == model_.size());
    CHECK(store_.database().verify().value().damage == std::vector<std::string>());
  }

  std::mt19937_64 random_;
  TestStore store_;
  Contents model_;
  History history_;
  std::uint64_t step_ = 0;
  bool has_previous_ = false;
};

}  // namespace

TEST_CASE("the store agrees with a map across writes, deletes, compactions and restarts") {
  const std::uint64_t seed = GENERATE(1, 2, 3, 4);
  CAPTURE(seed);
  ModelRun run(seed);
  for (int life = 0; life < 4; ++life) {
    CAPTURE(life);
    run.live_once();
  }
}

}  // namespace cobble::test

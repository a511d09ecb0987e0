#include "replica/cache.hpp"

#include "support/test.hpp"

#include <algorithm>
#include <random>

namespace cobble::test {
namespace {

constexpr VersionId version{7};

class TestCache {
 public:
  explicit TestCache(std::size_t bytes, std::size_t heap_limit = gibibyte)
      : cache(Cache::create(bytes, heap_limit).value()) {}

  /// The pin on a hit; on a miss, sets `miss`.
  Pin find(std::string_view key) {
    Pin pin;
    const auto misses = cache->find(version, {&key, 1}, {&pin, 1});
    miss = misses.empty() ? Cache::Miss{} : misses.front();
    return pin;
  }

  [[nodiscard]] Result<Pin> fill(std::string_view key, std::string_view value) const {
    COBBLE_ASSIGN(auto room,
                  cache->reserve(version, key, miss, {.bytes = value.size(), .alignment = 512}));
    std::ranges::copy(value, room.buffer.begin());
    Cache::fill(room.pin, miss, std::string_view(room.buffer.data(), value.size()));
    return std::move(room.pin);
  }

  /// Reads through the cache, and says whether it hit.
  bool read(const std::string& key, std::size_t size) {
    const std::string value(size, key.back());
    if (const Pin pin = find(key)) {
      REQUIRE(pin->value() == value);
      return true;
    }
    fill(key, value).value();
    return false;
  }

  std::shared_ptr<Cache> cache;
  Cache::Miss miss;
};

}  // namespace

TEST_CASE("a value read before an invalidation is not cached after it") {
  TestCache test(mebibyte);
  CHECK_FALSE(test.find("key"));
  SECTION("of its key") { test.cache->invalidate(version, "key"); }
  SECTION("of its version") { test.cache->invalidate_version(version); }
  CHECK(test.fill("key", "stale").value()->value() == "stale");
  CHECK_FALSE(test.find("key"));
  test.fill("key", "fresh").value();
  CHECK(test.find("key")->value() == "fresh");

  Pin other;
  const std::string_view key = "key";
  CHECK(test.cache->find(VersionId{8}, {&key, 1}, {&other, 1}).size() == 1);
}

TEST_CASE("a pinned value outlives invalidation and any amount of eviction") {
  TestCache test(mebibyte);
  test.read("a", 20'000);
  test.read("b", 20'000);
  const Pin evicted = test.find("a");
  const Pin invalidated = test.find("b");
  test.cache->invalidate(version, "b");
  for (int key = 0; key < 500; ++key) {
    test.read(std::to_string(key), 20'000);
  }
  CHECK(evicted->value() == std::string(20'000, 'a'));
  CHECK(invalidated->value() == std::string(20'000, 'b'));
  CHECK(reinterpret_cast<std::uintptr_t>(evicted->value().data()) % 512 == 0);
}

TEST_CASE("a scan does not displace what is hot") {
  TestCache test(4 * mebibyte);
  for (int round = 0; round < 2; ++round) {
    for (int key = 0; key < 200; ++key) {
      test.read("hot" + std::to_string(key), 10'000);
    }
  }
  for (int key = 0; key < 4000; ++key) {
    test.read("scan" + std::to_string(key), 10'000);
  }
  for (int key = 0; key < 200; ++key) {
    REQUIRE(test.read("hot" + std::to_string(key), 10'000));
  }
}

TEST_CASE("the cache stays full and within its budget as the sizes of values change") {
  constexpr std::size_t budget = 8 * mebibyte;
  TestCache test(budget);
  std::mt19937_64 random(1);
  for (const std::size_t typical : {100, 50'000, 2000, 100'000}) {
    CAPTURE(typical);
    const std::size_t keys = 3 * budget / (typical + 600);
    for (std::size_t reads = 0; reads < 4 * keys; ++reads) {
      const std::size_t key = random() % keys;
      test.read(std::to_string(typical) + "/" + std::to_string(key),
                (typical / 2) + (key * 7919 % typical));
    }
    CHECK(test.cache->statistics().bytes <= budget);
    CHECK(test.cache->statistics().bytes >= budget * 2 / 3);
  }
}

TEST_CASE("values in use beyond the cache have a bound") {
  TestCache test(0, mebibyte);
  const std::string value(400'000, 'v');
  std::vector<Pin> held;
  held.push_back(test.fill("a", value).value());
  held.push_back(test.fill("b", value).value());
  check_error(test.fill("c", value), ErrorCode::overloaded, "1 MiB");
  held.pop_back();
  CHECK(outcome(test.fill("c", value)) == "ok");
}

}  // namespace cobble::test

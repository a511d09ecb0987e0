#include "base/time_text.hpp"
#include "pillar/rule.hpp"
#include "support/test_store.hpp"

#include <fmt/format.h>

namespace cobble::test {
namespace {

using namespace std::chrono_literals;

struct TestPillar {
  explicit TestPillar(const std::string& rule = "true") {
    store.open();
    pillar().set_subset({.name = "s", .where = rule, .table = "t"}).value();
  }

  [[nodiscard]] Pillar pillar() const { return store.database().pillar(); }
  /// `parts` are members, each after a comma. The crawl was this long after the test began.
  LoadReport put(std::chrono::hours crawl, std::string_view parts,
                 std::string_view url = "a") const {
    const std::string json =
        fmt::format(R"({{"url":"{}","fetched_at":"{}"{}}})", url, time_text(start + crawl), parts);
    return pillar().put(std::array<std::string_view, 1>{json}).value();
  }
  [[nodiscard]] std::string served(std::string_view url = "a") const {
    pillar().deliver().value();
    const auto page = get(store.table(), page_key(url));
    return page ? PageView::open(*page)->to_json() : "missing";
  }

  TestStore store;
  Time start = store.clock->now();
};

bool has(std::string_view text, std::string_view part) { return text.contains(part); }

constexpr std::string_view whole =
    R"(,"metadata":{"rank":1},"chunks":{"v1":["old"]},"embeddings":{"e":{"chunks":"v1","vectors":[[1,2]]}})";

}  // namespace

TEST_CASE(
    "a change of metadata alone leaves passages and vectors intact, and no change queues nothing") {
  const TestPillar test;
  CHECK(test.put(0h, whole).queued == 1);
  CHECK(test.put(1h, whole).queued == 0);
  CHECK(test.put(2h, R"(,"metadata":{"rank":2})").queued == 1);
  CHECK(test.served() ==
        R"({"url":"a","metadata":{"rank":2},"passages":[{"text":"old","vectors":{"e":[1,2]}}]})");
}

TEST_CASE("an embedding is published only with the chunks that it was made from") {
  const TestPillar test;
  test.put(0h, whole);
  test.put(1h, R"(,"chunks":{"v1":["new"]})");
  CHECK(has(test.served(), R"([{"text":"new"}])"));
  test.put(0h, R"(,"embeddings":{"e":{"chunks":"v1","vectors":[[3,4]]}})");  // A job that was slow.
  CHECK(has(test.served(), R"([{"text":"new"}])"));
  CHECK(test.put(1h, R"(,"embeddings":{"e":{"chunks":"v1","vectors":[[1,1],[2,2]]}})").rejected ==
        1);
  CHECK(has(test.pillar().rejects().value().at(0).cause, "2 vectors"));
  test.put(1h, R"(,"embeddings":{"e":{"chunks":"v1","vectors":[[5,6]]}})");
  CHECK(has(test.served(), R"({"text":"new","vectors":{"e":[5,6]}})"));
}

TEST_CASE("vectors that come before the chunks of their crawl are kept for them") {
  const TestPillar test;
  test.put(0h, whole);
  test.put(1h, R"(,"embeddings":{"e":{"chunks":"v1","vectors":[[5,6]]}})");
  test.put(1h, R"(,"chunks":{"v1":["new"]})");
  CHECK(has(test.served(), R"({"text":"new","vectors":{"e":[5,6]}})"));
}

TEST_CASE("a backfill's output belongs to the chunks that it read, and to their crawl") {
  const TestPillar test;
  test.put(0h, whole);
  test.put(2h, R"(,"metadata":{})");
  const auto backfill = [&](const std::string& parts, const std::function<void()>& meanwhile) {
    test.pillar()
        .backfill({.name = parts,
                   .transform =
                       [&](std::string_view) {
                         meanwhile();
                         return Result(R"({"url":"a",)" + parts + '}');
                       }})
        .value();
  };
  backfill(R"("embeddings":{"b":{"chunks":"v1","vectors":[[7]]}})",
           [&] { test.put(0h, R"(,"chunks":{"v1":["cut anew"]})"); });
  CHECK(has(test.served(), R"([{"text":"cut anew"}])"));
  backfill(
      R"("chunks":{"v0":["other"],"v1":["cut anew"]},"embeddings":{"a":{"chunks":"v0","vectors":[[7]]}})",
      [] {});
  CHECK(has(test.served(), "cut anew"));
  test.put(1h, R"(,"chunks":{"v1":["late crawl"]})");
  CHECK(has(test.served(), "late crawl"));
}

TEST_CASE("a page that its table cannot take holds up no other, and a rebuild mends it") {
  const TestPillar test;
  test.put(0h, whole);
  CHECK(has(test.served(), "[1,2]"));
  const std::string_view wider =
      R"(,"chunks":{"v1":["b"]},"embeddings":{"e":{"chunks":"v1","vectors":[[1,2,3]]}})";
  CHECK(test.put(0h, wider, "b").rejected == 1);
  test.put(1h, R"(,"deleted":true)");
  CHECK(test.put(0h, wider, "b").rejected == 0);
  CHECK((has(test.served("b"), R"([{"text":"b"}])") && test.served() == "missing"));
  test.pillar().rebuild("t").value();
  CHECK(has(test.served("b"), "[1,2,3]"));
}

TEST_CASE("an older crawl neither overwrites nor revives, and a block outlasts a new one") {
  const TestPillar test;
  test.put(2h, whole);
  CHECK(test.put(1h, R"(,"metadata":{},"chunks":{"v1":["older"]})").queued == 0);
  test.put(3h, R"(,"deleted":true)");
  test.put(2h, whole);
  CHECK(test.served() == "missing");
  test.put(4h, whole);
  CHECK(has(test.served(), "old"));
  test.pillar().set_blocked("a", true).value();
  test.put(5h, whole);
  CHECK(test.served() == "missing");
  test.pillar().set_blocked("a", false).value();
  CHECK(has(test.served(), "old"));
}

TEST_CASE("time alone moves documents in and out, and a page stays while any subset holds it") {
  const TestPillar test("age < 7d or age > 30d");
  test.put(0h, whole);
  test.put(0h, whole, "b");
  test.pillar().set_subset({.name = "kept", .where = "url = 'b'", .table = "t"}).value();
  CHECK(test.pillar().deliver().value().puts == 2);
  test.store.clock->advance(std::chrono::days(7) - 1ms);
  CHECK(test.served() != "missing");
  test.store.clock->advance(1ms);
  CHECK(test.pillar().deliver().value().deletes == 1);
  CHECK((test.served() == "missing" && test.served("b") != "missing"));
  test.pillar().drop_subset("kept").value();
  CHECK(test.served("b") == "missing");
  test.store.clock->advance(std::chrono::days(24));
  CHECK(test.served() != "missing");
}

TEST_CASE("a rule is data, and a bad one is refused with its position") {
  const auto holds = [](std::string_view rule) {
    return pillar::Rule::parse(rule).value().holds(
        {"https://a/", R"({"n":5,"far":1e5000,"s":"x'; DROP TABLE documents; --","o":{"b":true}})",
         1h});
  };
  CHECK(holds("metadata.n >= 5 and (metadata.s = 'en' or age < 7d)"));
  CHECK(holds("metadata.s = 'x''; DROP TABLE documents; --'"));
  CHECK(holds("metadata.o.b = true and not metadata.n in (1, 2) and url starts_with 'https:'"));
  CHECK(holds("metadata.far > 1e300"));
  CHECK(holds("true or false and false"));
  CHECK(holds("metadata.absent = null"));
  CHECK_FALSE(holds("metadata.absent != 1 or metadata.absent < 1 or metadata.n = '5'"));
  check_error(pillar::Rule::parse("age < 7"), ErrorCode::invalid_argument, "position 8");
  check_error(pillar::Rule::parse("true; DROP TABLE documents"), ErrorCode::invalid_argument,
              "position 5");
  check_error(pillar::Rule::parse(std::string(1000, '(')), ErrorCode::invalid_argument, "nesting");
  constexpr std::string_view word = "metadata.n > nonsense";
  const std::vector unterminated(word.begin(), word.end());  // So that ASan sees a read past it.
  check_error(pillar::Rule::parse({unterminated.data(), unterminated.size()}),
              ErrorCode::invalid_argument, "position 14");
}

}  // namespace cobble::test

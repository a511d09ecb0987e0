#include "base/threads.hpp"
#include "support/faulty_disk.hpp"
#include "support/test_store.hpp"

#include <algorithm>
#include <future>
#include <thread>

namespace cobble::test {
namespace {

using namespace std::chrono_literals;

std::future<Result<Values>> begin_read(const Table& table,
                                       const std::vector<std::string_view>& keys,
                                       const ReadOptions& options = {}) {
  auto promise = std::make_shared<std::promise<Result<Values>>>();
  table.batch_get(keys, options,
                  [promise](Result<Values> values) { promise->set_value(std::move(values)); });
  return promise->get_future();
}

Result<Values> read_by_callback(const Table& table, const std::vector<std::string_view>& keys,
                                const ReadOptions& options = {}) {
  return begin_read(table, keys, options).get();
}

}  // namespace

TEST_CASE("values of every size come back, by either way of reading, also after a restart") {
  TestStore store;
  store.options.io = GENERATE(IoMode::automatic, IoMode::pread);
  store.options.cache_bytes = GENERATE(0, 64 * mebibyte);
  store.open();
  store.database()
      .create_table("t", {.type = ValueType::bytes, .compression = Compression::zstd})
      .value();
  Contents contents{{std::string(max_key_bytes, '\xff'), "longest key"}};
  for (const std::size_t size : {0, 1, 1024, 1025, 4096, 50'000, 9'000'000}) {
    contents["random " + std::to_string(size)] = random_bytes(size, size);
    contents["compressible " + std::to_string(size)] =
        random_bytes(size / 8, size) + std::string(size, 'c');
  }
  put_all(store.table(), contents);
  std::vector<std::string_view> keys{"absent"};
  for (const auto& [key, value] : contents) {
    keys.insert(keys.end(), 2, key);
  }
  for (const bool by_callback : {false, true}) {
    store.open();
    for (int round = 0; round < 2; ++round) {
      const Values values =
          (by_callback ? read_by_callback(store.table(), keys) : store.table().batch_get(keys))
              .value();
      REQUIRE(values.size() == keys.size());
      CHECK(values.version() == 1);
      CHECK(values.status(0) == ValueStatus::missing);
      for (std::size_t index = 1; index < keys.size(); ++index) {
        REQUIRE((values[index] == contents.at(std::string(keys[index]))));
      }
    }
  }
  const std::string io = store.database().status().value().io;
  CHECK(io == (store.options.io == IoMode::automatic && make_uring_reader() ? "uring" : "pread"));
}

TEST_CASE("small values come back from all through a large file, sparse or dense") {
  TestStore store;
  store.open();
  store.database().create_table("t", {.type = ValueType::bytes, .partitions = 1}).value();
  // In key order they lie far apart, then side by side across the first 16 MiB, then last.
  Contents contents;
  for (std::size_t number = 0; number < 3000; ++number) {
    const bool large = number < 320 && number % 2 == 0;
    contents[std::to_string(10'000 + number)] =
        random_bytes(large ? 100'000 : number * 37 % 1025, number);
  }
  import_all(store, contents, {.table = "t"}).value();
  REQUIRE(store.table().info().value().files == 1);
  CHECK((contents_of(store.table()) == contents));
}

TEST_CASE("a read of the most keys, from more files than it may hold open, is whole") {
  TestStore store;
  store.options.io = GENERATE(IoMode::automatic, IoMode::pread);
  store.open();
  Contents contents;
  for (std::size_t key = 0; key < max_keys_per_read; ++key) {
    contents[std::to_string(key)] = random_bytes(1100, key);
  }
  store.database().create_table("t", {.type = ValueType::bytes, .partitions = 150}).value();
  put_all(store.table(), contents);
  std::vector<std::string_view> keys;
  for (const auto& [key, value] : contents) {
    keys.push_back(key);
  }
  const Values values = read_by_callback(store.table(), keys).value();
  Contents read;
  for (std::size_t index = 0; index < keys.size(); ++index) {
    read.emplace(keys[index], values[index].value());
  }
  CHECK((read == contents));
  keys.emplace_back("one more");
  check_error(store.table().batch_get(keys), ErrorCode::too_large, "10000");
}

TEST_CASE("a cached read, even of a missing key, completes inline and reads nothing") {
  TestStore store;
  store.open();
  store.table().put("a", std::string(5000, 'a')).value();
  const std::vector<std::string_view> keys{"a", "b"};
  const Values first = store.table().batch_get(keys).value();
  std::optional<Values> second;
  store.table().batch_get(keys, {},
                          [&](Result<Values> values) { second = std::move(values).value(); });
  REQUIRE(second);
  CHECK(static_cast<const void*>((*second)[0]->data()) == first[0]->data());
  CHECK(store.metric("cobble_disk_reads_total") == 1);
  CHECK(store.metric("cobble_cache_hits_total") == 2);

  store.table().write({{"a", "new"}, {"b", ""}}).value();
  CHECK(get(store.table(), "a") == "new");
  CHECK(get(store.table(), "b") == "");
  store.close();
  CHECK(first[0] == std::string(5000, 'a'));  // It outlives the write and the store.
}

TEST_CASE("a read that outlasts its deadline ends on time, once") {
  TestStore store;
  FaultyDisk disk(store.directory / "attic");
  store.environment.files = &disk;
  store.open();
  put_all(store.table(), {{"slow", std::string(5000, 's')}, {"quick", "q"}});
  std::promise<void> released;
  disk.on_open = [gate = released.get_future().share()](const Path&) { gate.wait(); };

  check_error(store.table().batch_get({"quick", "slow"}, {.deadline = 5ms}), ErrorCode::timed_out,
              "5 ms");
  const Values partial =
      read_by_callback(store.table(), {"quick", "slow"}, {.partial = true, .deadline = 5ms})
          .value();
  released.set_value();
  CHECK(get(store.table(), "slow") == std::string(5000, 's'));
  CHECK(partial[0] == "q");
  CHECK(partial.status(1) == ValueStatus::unavailable);
  store.close();
}

TEST_CASE("a backlog of reads is worked off, whether or not they have run out of time") {
  TestStore store;
  FaultyDisk disk(store.directory / "attic");
  store.environment.files = &disk;
  store.open();
  const std::string value(5000, 'v');
  put_all(store.table(), {{"key", value}});
  const Table other = store.database().create_table("other", {.partitions = 1}).value();
  other.write({{"opens its file", '"' + value + '"'}, {"cold", '"' + value + '"'}}).value();
  REQUIRE(get(other, "opens its file"));
  std::promise<void> released;
  disk.on_open = [gate = released.get_future().share()](const Path&) { gate.wait(); };

  const std::vector<std::string_view> keys(16, "key");
  const auto begin_reads = [&](const ReadOptions& options) {
    std::vector<std::future<Result<Values>>> results(8 * std::size_t{available_cores()});
    std::ranges::generate(results, [&] { return begin_read(store.table(), keys, options); });
    return results;
  };
  auto patient = begin_reads({});
  for (auto& hurried : begin_reads({.deadline = 1ms})) {
    check_error(hurried.get(), ErrorCode::timed_out);
  }
  // Its file is open, so it lacks only a turn.
  CHECK_FALSE(read_by_callback(other, {"cold"}, {.deadline = 20ms}));
  released.set_value();
  CHECK(std::ranges::all_of(patient,
                            [&](auto& result) { return result.get().value()[15] == value; }));
  store.close();
}

TEST_CASE("a range read goes through a partition in key order") {
  TestStore store;
  store.open();
  store.database().create_table("t", {.type = ValueType::text, .partitions = 1}).value();
  put_all(store.table(), {{"a", "1"}, {"b", "2"}, {"c", "3"}, {"é", "4"}});
  const auto keys = [&](KeyRange range) {
    return store.database().read({.table = "t", .range = range}).value().keys();
  };
  using Keys = std::vector<std::string>;
  CHECK(keys({}) == Keys{"a", "b", "c", "é"});
  CHECK(keys({.start = "b", .end = "é"}) == Keys{"b", "c"});
  CHECK(keys({.max_keys = 3}) == Keys{"a", "b", "c"});
  CHECK(keys({.max_bytes = 1}) == Keys{"a"});
  check_error(store.database().read({.table = "t", .range = KeyRange{.partition = 1}}),
              ErrorCode::invalid_argument);
  check_error(store.database().read({.table = "t", .operation = "x"}), ErrorCode::invalid_argument,
              "no operations");
}

TEST_CASE("bad requests are refused with their cause, and change nothing") {
  TestStore store;
  store.options.max_read_bytes = 10'000;
  store.open();
  const Store database = store.database();
  const Table table = store.table();
  check_error(table.batch_get({"a"}), ErrorCode::table_not_found, "\"t\"");
  check_error(table.remove("a"), ErrorCode::table_not_found);
  check_error(database.drop_table("t"), ErrorCode::table_not_found);
  check_error(table.write({{"a", "{"}}, {.type = ValueType::json}), ErrorCode::invalid_value,
              "\"a\"");
  check_error(table.write({{"a", "\xff"}}, {.type = ValueType::text}), ErrorCode::invalid_value,
              "UTF-8");
  check_error(table.write({{"a", "1"}, {"", "2"}}), ErrorCode::invalid_key, "1 to 8192");
  check_error(table.put(std::string(max_key_bytes + 1, 'k'), ""), ErrorCode::invalid_key, "8193");
  check_error(table.put("a", std::string(max_value_bytes + 1, 'v')), ErrorCode::too_large,
              "64 MiB");
  check_error(database.create_table("t", {.partitions = 4097}), ErrorCode::invalid_argument,
              "4096");
  for (const auto name : {"", "..", "a/b", "a b", "'; DROP TABLE files"}) {
    check_error(database.table(name), ErrorCode::invalid_argument, "table name");
  }
  CHECK(database.tables().value().empty());

  table.put("a", std::string(6000, 'a')).value();
  check_error(database.create_table("t"), ErrorCode::table_exists);
  check_error(table.write({{"a", "1"}}, {.type = ValueType::json}), ErrorCode::conflict,
              "type bytes");
  check_error(table.batch_get({"a", "a"}), ErrorCode::too_large, "10000");
  CHECK(get(table, "a"));
  check_error(table.batch_get({"a", "a"}), ErrorCode::too_large, "10000");  // Cached, this time.

  const Table hashed = database.create_table("h", {.hash_keys = true}).value();
  check_error(hashed.put("https://example.org/", "1"), ErrorCode::invalid_key, "--hash-keys");
  check_error(hashed.batch_get({"https://example.org/"}), ErrorCode::invalid_key, "--hash-keys");
  CHECK(outcome(hashed.put(page_key("https://example.org/"), "1")) == "ok");
}

TEST_CASE("a dropped table frees its files, and a new one of its name starts empty") {
  TestStore store;
  store.open();
  put_all(store.table(), {{"a", std::string(5000, 'a')}, {"b", "b"}});
  CHECK(get(store.table(), "b") == "b");
  store.database().drop_table("t").value();
  check_error(store.table().batch_get({"b"}), ErrorCode::table_not_found);
  CHECK(store.paths_in("objects").empty());
  CHECK(store.paths_in("files").empty());
  store.table().put("c", "c").value();
  CHECK_FALSE(get(store.table(), "b"));
  store.open();
  CHECK(contents_of(store.table()) == Contents{{"c", "c"}});
}

TEST_CASE("a data directory has one owner, and nobody else's files are taken for a store") {
  TestStore store;
  store.options.create = false;
  check_error(store.try_open(), ErrorCode::not_found, "no store");
  CHECK_FALSE(std::filesystem::exists(store.options.data));
  store.options.create = true;
  store.open();
  store.table().put("a", "1").value();
  check_error(Store::open(store.options), ErrorCode::locked, "in use");

  store.close();
  std::filesystem::remove(store.options.data / "catalog.sqlite");
  check_error(store.try_open(), ErrorCode::corrupt, "no catalog.sqlite");
  CHECK(store.paths_in("objects").size() == 1);
}

TEST_CASE("concurrent writes share commits, and one bad write fails no other") {
  TestStore store;
  store.open();
  const Table table = store.database().create_table("t", {.partitions = 2}).value();
  std::atomic<int> refused = 0;
  {
    std::vector<std::jthread> writers;
    writers.reserve(16);
    for (int writer = 0; writer < 16; ++writer) {
      writers.emplace_back([&, writer] {
        for (int key = 0; key < 10; ++key) {
          refused +=
              table.put(std::to_string((writer * 10) + key), writer == 0 ? "{" : "{}") ? 0 : 1;
        }
      });
    }
  }
  CHECK(refused == 10);
  CHECK(table.info().value().keys == 150);
  CHECK(store.metric("cobble_write_commits_total") < 150);
}

}  // namespace cobble::test

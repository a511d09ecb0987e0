#include "support/test_store.hpp"

#include <thread>

namespace cobble::test {
namespace {

using namespace std::chrono_literals;

struct ServingStore : TestStore {
  ServingStore() {
    open();
    import_all(*this, {{"a", "old"}, {"b", "old"}, {"gone", "old"}},
               {.requirements = {.partitions = 2}})
        .value();
  }
  [[nodiscard]] std::uint64_t version() const { return table().batch_get({"a"}).value().version(); }
};

}  // namespace

TEST_CASE("writes and deletes made since a replace began survive the switch and a rollback") {
  ServingStore store;
  const std::uint32_t partitions = GENERATE(2, 3);
  const UploadRequest replace{.requirements = {.partitions = partitions}, .replace = true};
  const bool prepared = GENERATE(false, true);
  std::optional<StagedImport> import;
  if (prepared) {
    store.database().prepare_table("t", replace.requirements).value();
  } else {
    import = StagedImport::begin(store, replace).value();
  }
  store.table().write({{"a", "written"}, {.key = "b"}}).value();
  import_all(store, {{"imported", "meanwhile"}}).value();
  if (prepared) {
    store.open();
    import = StagedImport::begin(store, replace).value();
  }
  import->add({{"a", "new"}, {"b", "new"}, {"c", "new"}, {"d", "new"}}).value();
  CHECK(store.version() == 1);
  CHECK(store.table().info().value().next_version == 2U);

  CHECK(import->commit().value().version == 2);
  CHECK(store.version() == 2);
  CHECK(store.table().info().value().options.partitions == partitions);
  store.table().write({{"e", "written"}, {.key = "d"}}).value();
  const Contents second{
      {"a", "written"}, {"c", "new"}, {"e", "written"}, {"imported", "meanwhile"}};
  CHECK(contents_of(store.table()) == second);
  CHECK(store.table().batch_get({"gone"}, {.version = 1}).value()[0] == "old");

  store.database().compact_table("t").value();
  store.database().rollback_table("t").value();
  store.open();
  CHECK(store.version() == 1);
  CHECK(contents_of(store.table()) ==
        Contents{{"a", "written"}, {"e", "written"}, {"gone", "old"}, {"imported", "meanwhile"}});
  store.database().rollback_table("t").value();
  CHECK(contents_of(store.table()) == second);
}

TEST_CASE("the previous version is kept for a day, and then its files go") {
  ServingStore store;
  check_error(store.database().rollback_table("t"), ErrorCode::conflict, "no previous version");
  import_all(store, {{"a", "new"}}, {.replace = true}).value();
  store.table().put("a", "in both").value();
  store.options.keep_previous = 0s;  // Another process cannot cut the day short.
  store.open();
  store.clock->advance(23h);
  store.settle();
  CHECK(store.table().info().value().previous_version == 1U);
  store.clock->advance(1h);
  store.settle();
  check_error(store.database().rollback_table("t"), ErrorCode::conflict, "expired");
  check_error(store.table().batch_get({"a"}, {.version = 1}), ErrorCode::conflict, "version 2");
  CHECK(store.paths_in("objects").size() == 2);
  CHECK(store.paths_in("files").size() == 2);
  CHECK(contents_of(store.table()) == Contents{{"a", "in both"}});
}

TEST_CASE("a replace that does not finish leaves nothing behind") {
  ServingStore store;
  const Contents before = contents_of(store.table());
  const auto objects = store.paths_in("objects");
  StagedImport import = StagedImport::begin(store, {.replace = true}).value();
  check_error(import.commit(), ErrorCode::invalid_argument, "no records");
  import.add({{"a", "new"}}).value();
  SECTION("aborted") { store.database().abort_upload(import.id()).value(); }
  SECTION("cut off by a restart") { store.open(); }
  SECTION("abandoned") {
    store.clock->advance(25h);
    store.settle();
    check_error(import.commit(), ErrorCode::not_found, "expired");
  }
  CHECK(contents_of(store.table()) == before);
  CHECK(store.paths_in("objects") == objects);
  CHECK_FALSE(store.table().info().value().next_version);
  CHECK(import_all(store, {{"a", "new"}}, {.replace = true}).value().version == 2);
}

TEST_CASE("a later replace takes over from an unfinished one, but cannot change the type") {
  ServingStore store;
  StagedImport first = StagedImport::begin(store, {.replace = true}).value();
  first.add({{"a", "first"}}).value();
  check_error(
      StagedImport::begin(store, {.requirements = {.type = ValueType::json}, .replace = true}),
      ErrorCode::conflict, "type");
  import_all(store, {{"a", "second"}}, {.replace = true}).value();
  check_error(first.commit(), ErrorCode::not_found, "took over");
  CHECK(contents_of(store.table()) == Contents{{"a", "second"}});
}

TEST_CASE("no read fails or mixes versions while they are switched and dropped") {
  TestStore store;
  store.options.keep_previous = 0s;
  store.options.cache_bytes = 0;
  store.open();
  const std::vector<std::string_view> keys{"a", "b", "c", "d", "e", "f"};
  const auto value_of = [](std::uint64_t version) {
    return std::string(2000, static_cast<char>(version));
  };
  const auto replace = [&](std::uint64_t version) {
    Contents contents;
    for (const std::string_view key : keys) {
      contents.emplace(key, value_of(version));
    }
    import_all(store, contents, {.requirements = {.partitions = 1 + version % 3}, .replace = true})
        .value();
    store.settle();
  };
  replace(1);
  std::atomic<int> wrong = 0;
  std::atomic<int> reads = 0;
  {
    const std::jthread reader([&, table = store.table()](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++reads) {
        const auto values = table.batch_get(keys);
        for (std::size_t index = 0; index < keys.size(); ++index) {
          wrong += values && (*values)[index] == value_of(values->version()) ? 0 : 1;
        }
      }
    });
    for (std::uint64_t version = 2; version <= 12; ++version) {
      replace(version);
    }
  }
  CHECK(reads > 0);
  CHECK(wrong == 0);
}

TEST_CASE("no replace or prepare can forget a change, or turn keys into silent misses") {
  ServingStore store;
  check_error(StagedImport::begin(store, {.requirements = {.hash_keys = true}, .replace = true}),
              ErrorCode::conflict, "--hash-keys");

  store.database().prepare_table("t", {.partitions = 3}).value();
  store.database().prepare_table("t", {.partitions = 4}).value();
  store.table().remove("gone").value();
  check_error(store.database().prepare_table("t", {.partitions = 5}), ErrorCode::conflict,
              "4 partitions");
  import_all(store, {{"a", "new"}, {"gone", "new"}}, {.replace = true}).value();
  CHECK(contents_of(store.table()) == Contents{{"a", "new"}});

  StagedImport first = StagedImport::begin(store, {.table = "new", .replace = true}).value();
  first.add({{"a", "imported"}}).value();
  store.table("new").put("a", "written").value();
  check_error(first.commit(), ErrorCode::conflict, "was made while");
  CHECK(get(store.table("new"), "a") == "written");
}

}  // namespace cobble::test

// Cuts the power, or fails the disk or the catalog, at each operation of a history.
#include "support/faulty_disk.hpp"
#include "support/faulty_sql.hpp"
#include "support/test_store.hpp"

namespace cobble::test {
namespace {

struct Step {
  std::function<bool(TestStore&)> run;
  Contents after;
};

/// A write, an import, a compaction, a replace and a rollback, with small and large values.
std::vector<Step> history() {
  const std::string large = random_bytes(3000, 1);
  const Contents written{{"a", "1"}, {"b", large}};
  const Contents imported{{"a", large}, {"c", "2"}, {"d", "2"}};
  const Contents merged{{"a", large}, {"b", large}, {"c", "2"}, {"d", "2"}};
  const Contents deleted{{"a", large}, {"c", "2"}, {"d", "2"}};
  const Contents replacement{{"x", large}};
  return {
      {[=](TestStore& store) {
         return store.table().write({{"a", "1"}, {"b", large}}, {.partitions = 2}).ok();
       },
       written},
      {[=](TestStore& store) { return import_all(store, imported).ok(); }, merged},
      {[](TestStore& store) { return store.table().remove("b").ok(); }, deleted},
      {[](TestStore& store) { return store.database().compact_table("t").ok(); }, deleted},
      {[=](TestStore& store) { return import_all(store, replacement, {.replace = true}).ok(); },
       replacement},
      {[](TestStore& store) { return store.database().rollback_table("t").ok(); }, deleted},
  };
}

/// Runs the history until a step fails, and returns the states that may follow: that step's or
/// the one before.
std::vector<Contents> run_history(TestStore& store) {
  Contents acknowledged;
  for (const Step& step : history()) {
    if (!step.run(store)) {
      return {acknowledged, step.after};
    }
    acknowledged = step.after;
  }
  return {acknowledged};
}

/// What is wrong with the store; empty if nothing is.
std::string fault_in(TestStore& store, const std::vector<Contents>& allowed) {
  try {
    if (!std::ranges::contains(allowed, contents_of(store.table()))) {
      return "an acknowledged change is lost, or half of one is there";
    }
    const auto damage = store.database().verify().value().damage;
    store.table().put("later", "write").value();
    return damage.empty() ? "" : damage.front();
  } catch (const Exception& error) {
    return error.what();
  }
}

std::string fault_after_power_cut(std::size_t cut, std::uint64_t seed,
                                  const std::function<bool(const Path&)>& ignores_sync_of = {}) {
  TestStore store;
  FaultyDisk disk(store.directory / "attic");
  disk.lose_power_at = cut;
  disk.ignores_sync_of = ignores_sync_of;
  store.environment.files = &disk;
  const auto allowed = store.try_open() ? run_history(store) : std::vector{Contents()};
  store.close();
  disk.drop_unsynced(seed);
  if (seed % 3 == 2) {
    std::filesystem::remove_all(store.options.data / "index");  // It is synced only now and then.
  }
  store.environment.files = &real_file_system();
  store.open();
  return fault_in(store, allowed);
}

std::size_t operations_in_history() {
  TestStore store;
  FaultyDisk disk(store.directory / "attic");
  store.environment.files = &disk;
  store.open();
  REQUIRE(run_history(store) == std::vector{history().back().after});
  store.close();
  return disk.operations();
}

}  // namespace

TEST_CASE("a power cut at any file operation keeps every acknowledged change, whole") {
  const std::size_t operations = operations_in_history();
  for (std::size_t cut = 0; cut <= operations; ++cut) {
    for (const std::uint64_t seed : {std::size_t{0}, cut + 1}) {
      CAPTURE(cut, seed);
      REQUIRE(fault_after_power_cut(cut, seed) == "");
    }
  }
}

TEST_CASE("the power cut is noticed when any kind of sync is left out") {
  const std::string folder = GENERATE("objects", "files", "scratch");
  CAPTURE(folder);
  // The two directories are synced by name; a batch file, by its name in the third.
  const auto skipped = [&](const Path& path) {
    return path.filename() == folder || path.parent_path().filename() == folder;
  };
  CHECK(fault_after_power_cut(operations_in_history(), 0, skipped) != "");
}

TEST_CASE("after any one failed file operation, the store goes on without a restart") {
  const std::size_t operations = operations_in_history();
  for (std::size_t failed = 0; failed < operations; ++failed) {
    CAPTURE(failed);
    TestStore store;
    FaultyDisk disk(store.directory / "attic");
    disk.fail_once_at = failed;
    store.environment.files = &disk;
    if (!store.try_open()) {
      store.open();
    }
    const auto allowed = run_history(store);
    store.settle();
    CHECK(fault_in(store, allowed) == "");
    store.close();
  }
}

TEST_CASE("after a transaction fails, once or for long, landed or not, the store goes on") {
  const bool land = GENERATE(false, true);
  const std::size_t lasting = GENERATE(1, 10'000);
  for (std::size_t failed = 0;; ++failed) {
    CAPTURE(failed, land, lasting);
    SqlFaults faults{.first = failed, .end = failed + lasting, .land = land};
    TestStore store;
    store.environment.open_sql = [&](const Path& path) {
      return std::unique_ptr<Sql>(new FaultySql(path, faults));
    };
    const bool opened = store.try_open().ok();
    const auto allowed = opened ? run_history(store) : std::vector{Contents()};
    if (faults.transactions <= failed) {
      REQUIRE(failed > 50);
      return;
    }
    faults.end = 0;
    if (!opened) {
      store.open();
    }
    store.settle();
    REQUIRE(fault_in(store, allowed) == "");
  }
}

TEST_CASE("a power cut during a restore leaves the whole store, or room for another restore") {
  TestStore original;
  original.open();
  const auto whole = run_history(original);
  const RestoreOptions from{.source = original.directory / "backup"};
  original.database().backup({.destination = from.source}).value();
  bool acknowledged = false;
  for (std::size_t cut = 0; !acknowledged; ++cut) {
    CAPTURE(cut);
    TestStore store;
    FaultyDisk disk(store.directory / "attic");
    disk.lose_power_at = cut;
    acknowledged =
        CatalogBackend::restore(from, store.options, {.files = &disk, .background = false}).ok();
    disk.drop_unsynced(cut % 2 == 0 ? 0 : cut);
    store.open();
    if (!acknowledged && store.database().tables().value().empty()) {
      store.close();
      Store::restore(from, store.options).value();
      store.open();
    }
    REQUIRE(fault_in(store, whole) == "");
  }
}

}  // namespace cobble::test

#include "support/faulty_disk.hpp"
#include "support/test_store.hpp"

namespace cobble::test {
namespace {

namespace fs = std::filesystem;

struct BackedUpStore : TestStore {
  BackedUpStore() {
    open();
    import_all(*this, contents, {.requirements = {.partitions = 2}}).value();
  }

  [[nodiscard]] Result<BackupReport> back_up(BackupOptions backup = {}) const {
    backup.destination = destination;
    return database().backup(backup);
  }

  /// The contents of table "t" in a restored copy.
  [[nodiscard]] Result<Contents> restored(std::optional<std::uint64_t> number = {}) const {
    TestStore copy;
    COBBLE_TRY(Store::restore({.source = destination, .number = number}, copy.options));
    copy.open();
    return contents_of(copy.table());
  }

  [[nodiscard]] std::vector<Path> saved(std::string_view extension) const {
    std::vector<Path> paths(fs::directory_iterator(destination / "cobble-backups"), {});
    std::erase_if(paths, [&](const Path& path) { return path.extension() != extension; });
    return paths;
  }

  Contents contents{{"a", random_bytes(3 * mebibyte, 1)}, {"b", "small"}, {"c", ""}, {"d", "d"}};
  Path destination = directory / "backups";
};

}  // namespace

TEST_CASE("a restore gives every table and version, and a deleted key stays deleted") {
  BackedUpStore store;
  store.database()
      .create_table("empty", {.type = ValueType::text, .partitions = 3, .hash_keys = true})
      .value();
  import_all(store, {{"a", "new"}, {"b", "new"}}, {.replace = true}).value();
  store.database().prepare_table("t").value();
  const WriteToken token = store.table().remove("b").value();
  CHECK(store.back_up().value().tables == 2);

  TestStore copy;
  Store::restore({.source = store.destination}, copy.options).value();
  check_error(Store::restore({.source = store.destination}, copy.options), ErrorCode::conflict,
              "empty");
  copy.open();
  CHECK(copy.table("empty").info().value().options == store.table("empty").info().value().options);
  CHECK(contents_of(copy.table()) == Contents{{"a", "new"}});
  CHECK(copy.table().put("e", "later").value() > token);
  copy.database().rollback_table("t").value();
  CHECK(get(copy.table(), "d") == "d");
  CHECK_FALSE(get(copy.table(), "b"));
  CHECK(import_all(copy, {{"b", "third"}, {"f", "third"}}, {.replace = true}).value().version == 3);
  CHECK(contents_of(copy.table()) == Contents{{"e", "later"}, {"f", "third"}});
  for (const Path& path : store.saved(".batch")) {
    CHECK(fs::hard_link_count(path) == 1);
  }
}

TEST_CASE("a backup copies only what is new, and older ones last until they are pruned") {
  BackedUpStore store;
  const BackupReport first = store.back_up().value();
  CHECK(first.files_copied == first.files);
  store.table().remove("b").value();
  CHECK(store.back_up().value().files_copied == 1);
  store.database().compact_table("t").value();
  CHECK(store.back_up().value().number == 3);
  CHECK((store.restored(1).value() == store.contents));

  const BackupReport last = store.back_up({.keep = 1}).value();
  CHECK(store.saved(".batch").size() == last.files);
  check_error(store.restored(1), ErrorCode::not_found, "the oldest is 4");
  store.contents.erase("b");
  CHECK(store.restored().value() == store.contents);
}

TEST_CASE("a backup is of one moment, whatever is compacted or dropped while it runs") {
  BackedUpStore store;
  FaultyDisk disk(store.directory / "attic");
  store.environment.files = &disk;
  store.open();
  bool changed = false;
  disk.on_open = [&](const Path&) {
    if (!std::exchange(changed, true)) {
      store.table().put("b", "later").value();
      store.database().compact_table("t").value();
      store.database().drop_table("t").value();
    }
  };
  store.back_up().value();
  CHECK(changed);
  CHECK((store.restored().value() == store.contents));
  store.settle();
  CHECK(store.paths_in("objects").empty());
  store.close();
}

TEST_CASE("a snapshot gives only its own files, and an abandoned one lets go of them") {
  BackedUpStore store;
  const HeldSnapshot held = store.database().begin_snapshot().value();
  check_error(store.database().read_snapshot(held.id, "../catalog.sqlite", 0),
              ErrorCode::not_found);
  store.database().drop_table("t").value();
  CHECK_FALSE(store.paths_in("objects").empty());
  store.clock->advance(std::chrono::hours(2));
  store.settle();
  CHECK(store.paths_in("objects").empty());
}

TEST_CASE("damage is never backed up or restored") {
  BackedUpStore store;
  check_error(store.restored(), ErrorCode::not_found, "no finished backup");
  SECTION("in the store") {
    flip_byte(store.paths_in("objects").front(), batch_header_bytes);
    check_error(store.back_up(), ErrorCode::corrupt, "checksum");
    check_error(store.restored(), ErrorCode::not_found);
    return;
  }
  SECTION("in a saved file, which a verifying backup replaces") {
    store.back_up().value();
    flip_byte(store.saved(".batch").back(), batch_header_bytes);
    check_error(store.restored(), ErrorCode::corrupt, ".batch: the file is damaged");
    CHECK(store.back_up({.verify = true}).value().files_copied == 1);
    CHECK((store.restored().value() == store.contents));
  }
  SECTION("in the manifest") {
    store.back_up().value();
    flip_byte(store.saved(".json").front(), 40);
    check_error(store.restored(), ErrorCode::corrupt, "manifest is damaged");
  }
}

TEST_CASE("a power cut during a backup leaves the earlier one, or both") {
  BackedUpStore store;
  store.table().put("a", "1").value();
  store.database().compact_table("t").value();
  store.back_up().value();
  const Contents before = contents_of(store.table());
  put_all(store.table(), {{"b", "2"}, {"e", "2"}});
  const Contents after = contents_of(store.table());
  const Path first_backup = store.destination;

  for (std::size_t cut = 0, finished = 0; finished == 0; ++cut) {
    CAPTURE(cut);
    store.destination = store.directory / ("cut " + std::to_string(cut));
    fs::copy(first_backup, store.destination, fs::copy_options::recursive);
    FaultyDisk disk(store.destination / "attic");
    store.environment.files = &disk;
    store.open();
    disk.lose_power_at = disk.operations() + cut;
    finished = store.back_up() ? 1 : 0;
    store.close();
    disk.drop_unsynced(cut % 2 == 0 || finished == 1 ? 0 : cut);
    const Contents found = store.restored().value();
    REQUIRE((found == after || (finished == 0 && found == before)));
  }
}

}  // namespace cobble::test

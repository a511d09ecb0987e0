// Damaged or unreachable data is an error: never wrong bytes, and never "missing".
#include "support/faulty_disk.hpp"
#include "support/test_store.hpp"

namespace cobble::test {
namespace {

namespace fs = std::filesystem;

/// Keys "a" and "b" lie in different partitions, so in different files.
struct DamagedStore : TestStore {
  DamagedStore() {
    options.io = GENERATE(IoMode::automatic, IoMode::pread);
    open();
    database().create_table("t", {.type = ValueType::bytes, .partitions = 7}).value();
    put_all(table(), contents);
    for (const Path& path : paths_in("objects")) {
      file_of_a = read_file(path).contains(contents.at("a")) ? path : file_of_a;
    }
    REQUIRE(paths_in("objects").size() == 2);
  }

  void check_only_a_fails(ErrorCode code) const {
    check_error(table().batch_get({"b", "a"}), code, "cannot read key \"a\"");
    const Values values = table().batch_get({"b", "a"}, {.partial = true}).value();
    CHECK(values[0] == contents.at("b"));
    CHECK(values.status(1) == ValueStatus::unavailable);
    CHECK_FALSE(database().verify().value().damage.empty());
    CHECK_FALSE(database().status().value().problems.empty());
  }

  void remove_index() {
    close();
    fs::remove_all(options.data / "index");
  }

  Contents contents{{"a", random_bytes(20'000, 1)}, {"b", random_bytes(20'000, 2)}};
  Path file_of_a;
};

}  // namespace

TEST_CASE("a damaged value is an error, until it is written again") {
  DamagedStore store;
  CHECK(store.database().verify().value().damage.empty());
  SECTION("a flipped byte") { flip_byte(store.file_of_a, 10'000); }
  SECTION("a file cut short") { fs::resize_file(store.file_of_a, 10'000); }
  store.check_only_a_fails(ErrorCode::corrupt);
  store.settle();
  store.check_only_a_fails(ErrorCode::corrupt);

  store.table().put("a", "again").value();
  store.settle();
  CHECK(get(store.table(), "a") == "again");
  CHECK(store.database().verify().value().damage.empty());
  CHECK(store.database().status().value().problems.empty());
}

TEST_CASE("a partition that cannot be rebuilt is unavailable, until its file is back") {
  DamagedStore store;
  store.remove_index();
  const std::size_t in_directory = fs::file_size(store.file_of_a) - 50;
  flip_byte(store.file_of_a, in_directory);
  store.open();
  store.check_only_a_fails(ErrorCode::unavailable);
  CHECK_FALSE(store.database().status().value().ready);
  CHECK(outcome(store.table().put("b", store.contents.at("b"))) == "ok");
  check_error(store.table().put("a", store.contents.at("a")), ErrorCode::corrupt, "stored, but");

  flip_byte(store.file_of_a, in_directory);
  store.settle();
  CHECK(contents_of(store.table()) == store.contents);
  CHECK(store.database().status().value().ready);
}

TEST_CASE("a lost or damaged local file is fetched again from the object store") {
  DamagedStore store;
  for (const Path& path : store.paths_in("files")) {
    if (fs::equivalent(path, store.file_of_a)) {
      fs::remove(path);
      if (GENERATE(false, true)) {
        fs::copy_file(store.file_of_a, path);
        flip_byte(path, 10'000);
      }
    }
  }
  store.check_only_a_fails(ErrorCode::corrupt);
  store.settle();
  CHECK(contents_of(store.table()) == store.contents);
  CHECK(store.database().status().value().problems.empty());
}

TEST_CASE("a small value that was damaged before it was indexed is an error") {
  TestStore store;
  store.open();
  store.table().put("a", "small").value();
  store.close();
  fs::remove_all(store.options.data / "index");
  flip_byte(store.paths_in("objects").front(), batch_header_bytes);
  store.open();
  check_error(store.table().batch_get({"a"}), ErrorCode::corrupt, "checksum");

  flip_byte(store.paths_in("objects").front(), batch_header_bytes);
  store.settle();
  CHECK(get(store.table(), "a") == "small");
}

TEST_CASE("damage to any file of the index gives the right value or an error") {
  TestStore store;
  store.open();
  Contents contents;
  for (int key = 0; key < 600; ++key) {
    contents[std::to_string(key)] = random_bytes(100, key);
  }
  put_all(store.table(), contents);
  store.open();  // What was in the index's log is now in a table file.
  store.table().put("0", contents["0"] = "newer").value();
  store.close();
  const Path index = store.options.data / "index";
  const Path saved = store.directory / "saved";
  fs::copy(index, saved);
  for (const auto& entry : fs::directory_iterator(saved)) {
    if (entry.file_size() == 0) {
      continue;
    }
    CAPTURE(entry.path());
    store.close();
    fs::remove_all(index);
    fs::copy(saved, index);
    flip_byte(index / entry.path().filename(), entry.file_size() / 2);
    store.open();
    for (const auto& [key, value] : contents) {
      const auto values = store.table().batch_get({key});
      REQUIRE((values ? (*values)[0] == value : values.error().code == ErrorCode::corrupt));
    }
  }
}

TEST_CASE("a catalog restored to an earlier state is noticed") {
  TestStore store;
  store.open();
  store.database().create_table("t", {.type = ValueType::bytes, .partitions = 1}).value();
  store.table().put("kept", "1").value();
  store.close();
  const Path catalog = store.options.data / "catalog.sqlite";
  const std::string earlier = read_file(catalog);
  store.open();
  store.table().put("undone", "2").value();
  store.close();
  const Path later_index = store.directory / "later";
  fs::copy(store.options.data / "index", later_index);

  write_file(catalog, earlier);
  store.open();
  CHECK(contents_of(store.table()) == Contents{{"kept", "1"}});

  // The log now reaches the same position as that index, by another history.
  store.table().put("other", "3").value();
  store.close();
  fs::remove_all(store.options.data / "index");
  fs::copy(later_index, store.options.data / "index");
  store.open();
  CHECK(contents_of(store.table()) == Contents{{"kept", "1"}, {"other", "3"}});
}

TEST_CASE("a full disk stops writes but not reads or deletes, and writes resume by themselves") {
  TestStore store;
  FaultyDisk disk(store.directory / "attic");
  store.environment.files = &disk;
  store.open();
  put_all(store.table(), {{"a", "1"}, {"b", "2"}});
  disk.free_space = mebibyte;
  check_error(store.table().put("c", "3"), ErrorCode::disk_full, "is full");
  check_error(import_all(store, {{"c", "3"}}), ErrorCode::disk_full, "is full");
  CHECK_FALSE(store.database().status().value().problems.empty());
  store.table().remove("b").value();
  CHECK(contents_of(store.table()) == Contents{{"a", "1"}});
  disk.free_space = gibibyte;
  store.table().put("c", "3").value();
  CHECK(contents_of(store.table()) == Contents{{"a", "1"}, {"c", "3"}});
  store.close();
}

TEST_CASE("an import is refused if the disk has room for its files but not for its index") {
  TestStore store;
  FaultyDisk disk(store.directory / "attic");
  store.environment.files = &disk;
  store.open();
  StagedImport import = StagedImport::begin(store, {}).value();
  import.add({{"a", std::string(1000, 'a')}}).value();
  disk.free_space = (48 * mebibyte) + 500;
  check_error(import.commit(), ErrorCode::disk_full);
  disk.free_space = gibibyte;
  CHECK(outcome(import.commit()) == "ok");
  store.close();
}

}  // namespace cobble::test

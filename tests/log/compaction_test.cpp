#include "log/compaction_policy.hpp"
#include "support/faulty_disk.hpp"
#include "support/test_store.hpp"

namespace cobble::test {
namespace {

/// A file of records of 1,000 bytes.
CompactionInput file_of(std::uint64_t puts, std::uint64_t live, std::uint64_t deletes = 0) {
  CompactionInput file;
  file.summary = {.records = puts + deletes, .deletes = deletes};
  file.summary.directory_offset = batch_header_bytes + (puts * 980);
  file.summary.file_bytes =
      file.summary.directory_offset + ((puts + deletes) * 20) + batch_footer_bytes;
  file.live_records = live;
  file.live_bytes = live * 1000;
  file.delete_bytes = deletes * 20;
  return file;
}

std::optional<CompactionRun> choose(const std::vector<CompactionInput>& files,
                                    Effort effort = Effort::routine) {
  return choose_run(files, effort, {});
}

Contents numbered(int count, std::size_t value_bytes, std::uint64_t seed) {
  Contents contents;
  for (int key = 0; key < count; ++key) {
    contents["key" + std::to_string(key)] = random_bytes(value_bytes, (seed * 1000) + key);
  }
  return contents;
}

std::uint64_t bytes_in(const TestStore& store, std::string_view folder) {
  std::uint64_t bytes = 0;
  for (const Path& path : store.paths_in(folder)) {
    bytes += std::filesystem::file_size(path);
  }
  return bytes;
}

}  // namespace

TEST_CASE("the policy compacts only where that gains enough") {
  const CompactionInput large = file_of(200'000, 200'000);
  CHECK_FALSE(choose({large, large}));
  CHECK_FALSE(choose({file_of(1000, 700)}));
  CHECK(choose({file_of(1000, 999)}, Effort::thorough) == CompactionRun{0, 1, false});
  CHECK(choose({large, file_of(1000, 600), file_of(1000, 0), large}) == CompactionRun{1, 2, false});

  std::vector<CompactionInput> files(8, file_of(1, 1));
  files.front() = large;
  CHECK_FALSE(choose(files));
  files.push_back(file_of(1, 1));
  CHECK(choose(files) == CompactionRun{1, 8, false});
  files[4].excluded = true;
  CHECK_FALSE(choose(files));

  // Deletes are waste only beyond the number that older files could still need.
  CHECK_FALSE(choose({file_of(200'000, 190'000), file_of(0, 0, 10'000)}));
  CHECK(choose({file_of(200'000, 190'000), file_of(0, 0, 30'000)}) == CompactionRun{1, 1, true});
}

TEST_CASE("a record of a tiny write is rewritten only a few times") {
  constexpr std::uint64_t writes = 5000;
  std::vector<CompactionInput> files;
  std::uint64_t rewritten = 0;
  std::size_t most_files = 0;
  for (std::uint64_t write = 0; write < writes; ++write) {
    files.push_back(file_of(1, 1));
    most_files = std::max(most_files, files.size());
    while (const auto run = choose(files)) {
      std::uint64_t records = 0;
      for (const CompactionInput& file : std::span(files).subspan(run->first, run->count)) {
        records += file.live_records;
      }
      const auto first = std::next(files.begin(), static_cast<std::ptrdiff_t>(run->first));
      *files.erase(first, std::next(first, static_cast<std::ptrdiff_t>(run->count) - 1)) =
          file_of(records, records);
      rewritten += records;
    }
  }
  CHECK(rewritten < 16 * writes);
  CHECK(most_files < 24);
}

TEST_CASE("overwriting most keys again and again leaves under twice the live data") {
  TestStore store;
  store.open();
  Contents expected = numbered(100, 20'000, 0);
  import_all(store, expected, {.requirements = {.partitions = 2}}).value();
  for (std::uint64_t round = 1; round <= 20; ++round) {
    Contents changed = numbered(90, 20'000, round);
    import_all(store, changed).value();
    changed.merge(expected);
    expected = changed;
    // Even with no background work, as when each import is a process of its own.
    REQUIRE(bytes_in(store, "objects") < 2 * 100 * 20'000);
  }
  store.settle();
  CHECK(contents_of(store.table()) == expected);
  CHECK(store.paths_in("files").size() == store.paths_in("objects").size());
  CHECK(store.table().info().value().keys == 100);
}

TEST_CASE("small writes leave a bounded number of files") {
  TestStore store;
  store.environment.compaction.most_small_files = 12;
  store.open();
  const Table table =
      store.database().create_table("t", {.type = ValueType::bytes, .partitions = 1}).value();
  const Contents contents = numbered(100, 10, 0);
  for (const auto& [key, value] : contents) {
    table.put(key, value).value();
    REQUIRE(store.paths_in("objects").size() <= 12);
  }
  CHECK(contents_of(table) == contents);
}

TEST_CASE("a delete is kept while an older file holds its key, and no longer") {
  TestStore store;
  store.open();
  Contents expected = numbered(100, 20'000, 0);
  import_all(store, expected, {.requirements = {.partitions = 1}}).value();
  store.table().remove("key7").value();
  expected.erase("key7");
  for (int key = 0; key < 10; ++key) {
    store.table().remove("never there " + std::to_string(key)).value();
  }
  store.settle();
  const auto deletes = [&] {
    const Parts& parts = store.backend().parts();
    std::uint64_t count = 0;
    for (const auto& [id, file] : parts.replica.served("t")->partitions[0].files()) {
      count += file.summary.deletes;
    }
    return count;
  };
  CHECK(store.table().info().value().files == 2);
  CHECK(deletes() == 1);

  store.close();
  std::filesystem::remove_all(store.options.data / "index");
  store.open();
  CHECK(contents_of(store.table()) == expected);

  store.database().compact_table("t").value();
  CHECK(deletes() == 0);
  CHECK(store.table().info().value().files == 1);
  CHECK(contents_of(store.table()) == expected);
}

TEST_CASE("a read whose file is compacted away under it finds the value's new place") {
  TestStore store;
  FaultyDisk disk(store.directory / "attic");
  store.environment.files = &disk;
  store.open();
  const Contents contents = numbered(2, 5000, 0);
  import_all(store, contents, {.requirements = {.partitions = 1}}).value();
  store.table().remove("key1").value();
  bool compacted = false;
  disk.on_open = [&](const Path&) {
    if (!std::exchange(compacted, true)) {
      store.database().compact_table("t").value();
    }
  };
  CHECK(get(store.table(), "key0") == contents.at("key0"));
  CHECK(store.metric("cobble_compactions_total") > 0);
  store.close();
}

TEST_CASE("a write that lands during a compaction is not undone by it") {
  TestStore store;
  FaultyDisk disk(store.directory / "attic");
  store.environment.files = &disk;
  store.open();
  Contents expected = numbered(4, 5000, 0);
  import_all(store, expected, {.requirements = {.partitions = 1}}).value();
  store.table().remove("key0").value();
  bool written = false;
  disk.on_open = [&](const Path& path) {
    // The output is opened, in the scratch directory, after its records were judged live.
    if (path.parent_path().filename() == "scratch" && !std::exchange(written, true)) {
      store.table().write({{"key1", "newer"}, {.key = "key2"}}).value();
    }
  };
  store.database().compact_table("t").value();
  CHECK(written);
  expected = {{"key1", "newer"}, {"key3", expected["key3"]}};
  CHECK(contents_of(store.table()) == expected);
  store.close();
  std::filesystem::remove_all(store.options.data / "index");
  store.open();
  CHECK(contents_of(store.table()) == expected);
  store.close();
}

TEST_CASE("on a full disk, the compactions that fit still run") {
  TestStore store;
  FaultyDisk disk(store.directory / "attic");
  store.environment.files = &disk;
  store.open();
  const std::string value(40'000, 'v');
  import_all(store, {{"a", value}, {"b", value}, {"c", value}}, {.requirements = {.partitions = 1}})
      .value();
  import_all(store, {{"d", value}, {"e", value}, {"f", value}}).value();
  disk.free_space = (24 * mebibyte) + 60'000;  // Beyond the reserve, room for one value.
  store.table().write({{.key = "a"}, {.key = "b"}, {.key = "d"}, {.key = "e"}}).value();
  store.settle();
  CHECK(bytes_in(store, "objects") < 3 * value.size());
  CHECK(contents_of(store.table()) == Contents{{"c", value}, {"f", value}});
  store.close();
}

TEST_CASE("a thorough compaction leaves no overwritten value, even after one was cut off") {
  for (std::size_t cut = 0, finished = 0; finished == 0; ++cut) {
    CAPTURE(cut);
    TestStore store;
    FaultyDisk disk(store.directory / "attic");
    store.environment.files = &disk;
    store.open();
    store.table().write({{"a", "secret"}, {"b", "secret"}, {"b", "1"}}, {.partitions = 1}).value();
    store.table().put("a", "2").value();
    disk.fail_once_at = disk.operations() + cut;
    std::ignore = store.database().compact_table("t");
    finished = disk.operations() <= *disk.fail_once_at ? 1 : 0;
    store.environment.files = &real_file_system();
    store.open();
    store.database().compact_table("t").value();
    for (const Path& path : store.paths_in("objects")) {
      REQUIRE_FALSE(read_file(path).contains("secret"));
    }
  }
}

}  // namespace cobble::test

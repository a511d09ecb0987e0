#include "catalog/catalog.hpp"

#include "catalog/schema.hpp"
#include "support/test_sql.hpp"
#include "support/test_store.hpp"

#include <ranges>
#include <thread>

namespace cobble::test {
namespace {

struct TestCatalog {
  explicit TestCatalog(Dbms dbms) : database(dbms) {
    catalog->create_table("t", {.partitions = 1}).value();
  }

  [[nodiscard]] BatchObject new_file() const {
    return {catalog->new_object_name(), {.partition = 0, .partitions = 1, .records = 1}};
  }
  [[nodiscard]] PartitionId partition() const {
    return {catalog->versions("t").value().front().id, 0};
  }
  BatchObject write() const {
    BatchObject file = new_file();
    catalog->commit_write("t", catalog->plan_write({.table = "t"}).value(), {&file, 1}).value();
    return file;
  }
  [[nodiscard]] std::vector<std::string> listed() const {
    std::vector<std::string> objects;
    for (const ListedFile& file : catalog->file_list(partition()).value().files) {
      objects.push_back(file.object);
    }
    return objects;
  }

  TestDatabase database;
  ManualClock clock;
  std::unique_ptr<Catalog> catalog =
      Catalog::open(database.open(), clock, {std::chrono::hours(1), 16}).value();
};

}  // namespace

TEST_CASE("migrations apply in order, once, and all or none") {
  const TestDatabase database(EACH_DBMS());
  const auto sql = database.open();
  std::vector<Migration> migrations{{"CREATE TABLE a (n BIGINT)", "INSERT INTO a VALUES (1)"}};
  const auto sum = [&] {
    return sql
        ->compute<std::uint64_t>(Access::read,
                                 [](Transaction& transaction) {
                                   return transaction.value("SELECT max(n) FROM a").number();
                                 })
        .value();
  };
  migrate(*sql, migrations).value();
  migrations.push_back({"UPDATE a SET n = n + 10"});
  migrations.push_back({"not SQL"});
  CHECK(outcome(migrate(*sql, migrations)).contains("syntax"));
  CHECK(sum() == 1);
  migrations.pop_back();
  migrate(*sql, migrations).value();
  migrate(*sql, migrations).value();
  CHECK(sum() == 11);
  migrations.pop_back();
  check_error(migrate(*sql, migrations), ErrorCode::unsupported_format, "schema version 2");
}

TEST_CASE("a repeated commit changes nothing, and gives the same token") {
  const TestCatalog test(EACH_DBMS());
  const BatchObject file = test.new_file();
  const UploadPlan plan = test.catalog->plan_write({.table = "t"}).value();
  const WriteToken token = test.catalog->commit_write("t", plan, {&file, 1}).value().token;
  CHECK(test.catalog->commit_write("t", plan, {&file, 1}).value().token == token);

  const UploadPlan upload = test.catalog->begin_upload({.table = "t"}).value();
  test.catalog->add_upload_file(upload.id, 0, test.new_file()).value();
  check_error(test.catalog->commit_upload(upload.id, 2), ErrorCode::conflict, "1 arrived");
  const WriteToken later = test.catalog->commit_upload(upload.id, 1).value().receipt.token;
  CHECK(later > token);
  CHECK(test.catalog->commit_upload(upload.id, 1).value().receipt.token == later);
  CHECK(test.listed().size() == 2);
}

TEST_CASE("log positions are dense, and a position from another history is noticed") {
  const TestCatalog test(EACH_DBMS());
  test.write();
  test.write();
  const auto entries = test.catalog->entries_after(test.partition(), {}, 10).value().value();
  REQUIRE(entries.size() == 2);
  CHECK(entries[0].position.number == 1);
  CHECK(entries[1].position.number == 2);
  CHECK(test.catalog->entries_after(test.partition(), entries[0].position, 10).value()->size() ==
        1);
  CHECK_FALSE(
      test.catalog->entries_after(test.partition(), {1, entries[1].position.entry_id}, 10).value());
  CHECK_FALSE(test.catalog->entries_after(test.partition(), {3, 1}, 10).value());
}

TEST_CASE("a compaction's output takes the place of its inputs, if all are still listed") {
  const TestCatalog test(EACH_DBMS());
  const std::vector<BatchObject> files{test.write(), test.write(), test.write(), test.write()};
  const auto before = test.catalog->file_list(test.partition()).value().files;
  const BatchObject output = test.new_file();
  test.catalog->commit_compaction(test.partition(), std::vector{before[1].id, before[2].id}, output)
      .value();
  const std::vector<std::string> expected{files[0].object, output.object, files[3].object};
  CHECK(test.listed() == expected);

  check_error(test.catalog->commit_compaction(test.partition(),
                                              std::vector{before[0].id, before[1].id}, {}),
              ErrorCode::conflict);
  CHECK(test.listed() == expected);

  CHECK(test.catalog->garbage(10).value().empty());  // A follower may still need the inputs.
  test.catalog->trim_log(test.partition(), 5).value();
  CHECK(test.catalog->garbage(10).value().size() == 2);
  CHECK_FALSE(test.catalog->entries_after(test.partition(), {}, 10).value());
}

TEST_CASE("an object is garbage only when nothing names it, and it is this store's") {
  const TestCatalog test(EACH_DBMS());
  const BatchObject listed = test.write();
  const BatchObject staged = test.new_file();
  const BatchObject orphan = test.new_file();
  const UploadPlan upload = test.catalog->begin_upload({.table = "t"}).value();
  test.catalog->add_upload_file(upload.id, 0, staged).value();
  test.catalog
      ->discard(std::vector<std::string>{listed.object, staged.object, orphan.object, "foreign"})
      .value();
  CHECK(test.catalog->garbage(10).value() == std::vector{orphan.object});

  test.catalog->abort_upload(upload.id).value();
  CHECK(test.catalog->garbage(10).value().size() == 2);
  check_error(test.catalog->commit_upload(upload.id, 1), ErrorCode::not_found);
  check_error(test.catalog->add_upload_file(upload.id, 1, test.new_file()), ErrorCode::not_found);
}

TEST_CASE("files built for a table that has since changed are refused") {
  const TestCatalog test(EACH_DBMS());
  const BatchObject file = test.new_file();
  const UploadPlan plan = test.catalog->plan_write({.table = "t"}).value();
  test.catalog->prepare_version("t", {.partitions = 2}).value();
  check_error(test.catalog->commit_write("t", plan, {&file, 1}), ErrorCode::conflict, "changed");
  CHECK(test.listed().empty());
}

TEST_CASE("a catalog of the first schema keeps its logs through the migrations") {
  const TestDatabase database(EACH_DBMS());
  const auto old = database.open();
  migrate(*old, catalog_migrations().first(1)).value();
  old->transact(
         Access::write,
         [](Transaction& sql) -> Result<void> {
           sql.run("INSERT INTO store VALUES ('s', 7)");
           sql.run("INSERT INTO tables VALUES ('t', 1)");
           sql.run(R"(INSERT INTO versions VALUES (5, 't', 1, '{"partitions":1}', 4, NULL))");
           sql.run("INSERT INTO partitions VALUES (5, 0, 1, 9)");
           sql.run("INSERT INTO files VALUES (6, 5, 'old', 0, 1, 1, 0, 0, 0, 1, 1, NULL)");
           return {};
         })
      .value();
  const ManualClock clock;
  const auto catalog = Catalog::open(database.open(), clock, {}).value();
  const BatchObject file{"new", {.partitions = 1}};
  CHECK(
      catalog->commit_write("t", catalog->plan_write({.table = "t"}).value(), {&file, 1})->token ==
      WriteToken{8});
  const FileList list = catalog->file_list({VersionId{5}, 0}).value();
  REQUIRE(list.files.size() == 2);
  CHECK(list.files.front().object == "old");
}

TEST_CASE("writers in several processes take dense positions in the order of their tokens") {
  const TestCatalog test(EACH_DBMS());
  std::mutex noting;
  std::map<WriteToken, std::string> committed;
  std::vector<std::jthread> writers;
  writers.reserve(4);
  for (int writer = 0; writer < 4; ++writer) {
    writers.emplace_back(
        [&, catalog = Catalog::open(test.database.open(), test.clock, {}).value()] {
          for (int turn = 0; turn < 10; ++turn) {
            const BatchObject file = test.new_file();
            const auto receipt =
                catalog->commit_write("t", catalog->plan_write({.table = "t"}).value(), {&file, 1});
            const std::lock_guard lock(noting);
            committed[receipt->token] = file.object;
          }
        });
  }
  writers.clear();
  const auto objects = std::views::values(committed);
  CHECK(std::ranges::equal(test.listed(), objects));
  CHECK(test.catalog->file_list(test.partition())->position.number == 40);
}

TEST_CASE("a duty's transaction fails once another holder has taken its lease") {
  const TestCatalog test(EACH_DBMS());
  test.write();
  const FileId file = test.catalog->file_list(test.partition())->files.front().id;
  Leases frozen(test.catalog->sql(), std::chrono::milliseconds(0));
  Leases successor(test.catalog->sql(), std::chrono::hours(1));
  const Fence stale = frozen.acquire("duty").value();
  const Fence fence = successor.acquire("duty").value();
  check_error(frozen.acquire("duty"), ErrorCode::locked);
  CHECK(successor.acquire("duty")->number == fence.number);
  check_error(test.catalog->commit_compaction(test.partition(), {&file, 1}, {}, {stale}),
              ErrorCode::locked);
  CHECK(outcome(test.catalog->commit_compaction(test.partition(), {&file, 1}, {}, {fence})) ==
        "ok");
}

TEST_CASE("a commit changes its table's state with it, or fails if that is not as expected") {
  const TestCatalog test(EACH_DBMS());
  const auto commit = [&](const StateChange& change) {
    const BatchObject file = test.new_file();
    return test.catalog->commit_write("t", test.catalog->plan_write({.table = "t"}).value(),
                                      {&file, 1}, change);
  };
  const StateChange first{.expected = {{"cursor", std::nullopt}},
                          .changed = {{"cursor", "1"}, {"x", ""}}};
  commit(first).value();
  check_error(commit(first), ErrorCode::conflict);
  CHECK(test.listed().size() == 1);
  CHECK(test.catalog->state("t", "c").value() == StateRows{{"cursor", "1"}});

  const TestCatalog copy(Dbms::sqlite);
  copy.catalog->drop_table("t").value();
  copy.catalog
      ->restore(
          snapshot_from_json(snapshot_to_json(test.catalog->begin_snapshot("s").value())).value())
      .value();
  CHECK(copy.catalog->state("t", "").value() == StateRows{{"cursor", "1"}, {"x", ""}});
  test.catalog->drop_table("t").value();
  CHECK(test.catalog->state("t", "")->empty());
}

}  // namespace cobble::test

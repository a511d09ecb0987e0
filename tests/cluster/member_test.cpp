// Members of a cluster inside one process. No node listens, so each reads only its own copies.
#include "api/cluster_backend.hpp"
#include "cluster/collector.hpp"
#include "support/test_sql.hpp"
#include "support/test_store.hpp"

#include <thread>

namespace cobble::test {
namespace {

struct TestCluster {
  explicit TestCluster(Dbms dbms) : database(dbms) {
    environment.open_shared_sql = [this](std::string_view, std::string_view, std::stop_token) {
      return Result(database.open());
    };
  }

  Store open(std::string_view name, StoreOptions options) const {
    options.data = directory / name;
    options.catalog = "shared";
    options.objects = directory / "objects";
    options.cache_bytes = 8 * mebibyte;
    options.cluster.hedge_budget = 0;
    return StoreAccess::wrap(ClusterBackend::open(options, environment).value());
  }

  Store node(std::string_view name) const {
    const Store store = open(name, {.cluster = {.node = std::string(name)}});
    store.advertise("http://127.0.0.1:1").value();
    return store;
  }

  TemporaryDirectory directory;
  TestDatabase database;
  Environment environment;
};

}  // namespace

TEST_CASE("a store on a cluster's catalog keeps its tables and reads them in process") {
  const TestCluster cluster(EACH_DBMS());
  const Store node = cluster.node("node");
  const Table kept = node.create_table("kept", {.type = ValueType::bytes, .partitions = 4}).value();
  const Table other =
      node.create_table("other", {.type = ValueType::bytes, .partitions = 1}).value();
  put_all(kept, {{"a", "1"}, {"b", random_bytes(5000, 1)}});
  other.put("a", "1").value();

  const Store replica = cluster.open("replica", {.tables = {"kept"}});
  const Table local = replica.table("kept").value();
  CHECK(contents_of(local) == Contents{{"a", "1"}, {"b", random_bytes(5000, 1)}});
  CHECK(replica.status().value().nodes.size() == 1);
  check_error(replica.table("other")->batch_get({"a"}), ErrorCode::unavailable,
              "no server answers");

  std::jthread writer([&] {
    for (int turn = 0; turn < 10; ++turn) {
      local.put("c", std::to_string(turn)).value();
    }
  });
  for (int turn = 0; turn < 10; ++turn) {
    const WriteToken token = kept.put("a", std::to_string(turn)).value();
    const Values values = kept.batch_get({"a"}, {.after = token}).value();
    CHECK(values[0] == std::to_string(turn));
    const Values copied = local.batch_get({"a"}, {.after = token}).value();
    CHECK(copied[0] == std::to_string(turn));
  }
}

TEST_CASE("an orphan is collected only once no commit can name it") {
  const TestDatabase database(EACH_DBMS());
  const TemporaryDirectory directory;
  ManualClock clock;
  const auto catalog =
      Catalog::open(database.open(), clock, {{}, 1, std::chrono::milliseconds(0)}).value();
  const auto objects = open_directory_store(real_file_system(), directory / "objects").value();
  const Truth truth{*catalog, *objects, {real_file_system(), directory.path()}};
  const auto upload = [&] {
    const BatchObject file{catalog->new_object_name(), {.partitions = 1}};
    write_file(directory / "objects" / file.object, "");
    return file;
  };
  const auto commit = [&](const BatchObject& file) {
    return catalog->commit_write("t", catalog->plan_write({.table = "t"}).value(), {&file, 1});
  };
  const BatchObject named = upload();
  const BatchObject orphan = upload();
  commit(named).value();
  clock.advance(orphan_age + std::chrono::seconds(1));
  const BatchObject recent = upload();

  find_orphans(truth, {}).value();
  collect(truth, {}).value();
  CHECK(std::filesystem::exists(directory / "objects" / named.object));
  CHECK_FALSE(std::filesystem::exists(directory / "objects" / orphan.object));
  check_error(commit(orphan), ErrorCode::unavailable, "may have been collected");
  CHECK(outcome(commit(recent)) == "ok");
}

}  // namespace cobble::test

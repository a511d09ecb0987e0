// What a stand-alone store and a member of a cluster do alike: each change is a transaction of the
// catalog. They differ in how it then reaches the readers.
#pragma once

#include "api/backend.hpp"
#include "api/replica_stack.hpp"
#include "log/committer.hpp"
#include "log/host.hpp"
#include "log/snapshot_reader.hpp"

namespace cobble {

class LocalEvents;
class LocalPillar;

/// What tests replace.
struct Environment {
  FileSystem* files = &real_file_system();
  std::shared_ptr<const Clock> clock = std::make_shared<SystemClock>();
  std::function<Result<std::unique_ptr<Sql>>(const Path&)> open_sql = open_sqlite;
  std::function<decltype(open_postgres)> open_shared_sql = open_postgres;
  CompactionLimits compaction{};
  /// Off, the test calls `LocalBackend::maintain`.
  bool background = true;
};

/// What a backend stands on, opened in this order.
struct Foundation {
  StoreOptions options;
  Environment environment;
  std::stop_source closing{};  ///< Ends the waits of `catalog` and `objects`.
  std::optional<DataDirectory> data{};
  std::unique_ptr<Catalog> catalog{};
  std::unique_ptr<Leases> leases{};  ///< Only in a cluster.
  std::unique_ptr<ObjectStore> objects{};
  std::unique_ptr<ReplicaStack> local{};  ///< Null without `data`.
  Path scratch{};

  /// Opens `scratch` and `local`, once the rest is there.
  Result<void> open_replica();
  [[nodiscard]] Truth truth() const;
};

class CatalogBackend : public Backend, public Host {
 public:
  ~CatalogBackend() override;

  /// Stand-alone or in a cluster, as the options say.
  static Result<std::shared_ptr<CatalogBackend>> open(const StoreOptions& options,
                                                      const Environment& environment);
  static Result<BackupReport> restore(const RestoreOptions& from, const StoreOptions& into,
                                      const Environment& environment);

  Result<WriteToken> write(std::string_view table, std::span<const Record> records,
                           const TableRequirements& requirements) final;

  EventService& events() final;
  [[nodiscard]] LocalEvents& local_events() const { return *events_; }
  PillarService& pillar() final;
  [[nodiscard]] const Truth& truth() const final { return truth_; }
  [[nodiscard]] Leases* leases() const final { return foundation_.leases.get(); }
  Reader& reader() final { return *this; }
  Result<void> await_readers(const std::string& table) override;

  Result<TableOptions> table_options(std::string_view table) override = 0;
  Result<void> create_table(std::string_view table, const TableOptions& options) final;
  Result<void> drop_table(std::string_view table) final;
  Result<void> prepare_table(std::string_view table, const TableRequirements& requirements) final;
  Result<void> rollback_table(std::string_view table) final;

  Result<ScratchSpace> scratch() final { return truth_.scratch; }
  Result<UploadPlan> begin_upload(const UploadRequest& request) final;
  Result<void> stage_file(std::string_view upload_id, std::uint64_t number, const Path& file) final;
  Result<void> stage_stream(std::string_view upload_id, std::uint64_t number, std::uint64_t size,
                            PieceStream& stream) final;
  Result<CommitReceipt> commit_upload(std::string_view upload_id, std::uint64_t file_count) final;
  Result<void> abort_upload(std::string_view upload_id) final;

  Result<HeldSnapshot> begin_snapshot() final;
  Result<std::string> read_snapshot(std::string_view id, std::string_view object,
                                    std::uint64_t offset) final {
    return snapshots_.read(id, object, offset);
  }
  Result<void> end_snapshot(std::string_view id) final { return truth_.catalog.end_snapshot(id); }

 protected:
  explicit CatalogBackend(Foundation foundation);

  /// Whether a caller waits for the partitions that have no node to serve them yet.
  enum class Urgency : std::uint8_t { must_be_readable, where_possible };

  Result<void> check_reachable() override { return {}; }
  /// Returns once reads show all that was done to the table, with a token that covers it.
  virtual Result<WriteToken> show(const std::string& table, Urgency urgency) = 0;
  /// Does now what a cluster leaves to the node that has the duty.
  virtual Result<void> tidy(std::string_view /*table*/) { return {}; }

  /// Ends all waits. The first step of a derived class's destructor.
  void begin_closing();
  /// All but the tables, the role and the readiness.
  Status common_status(bool catalog_answers = true);

  Foundation foundation_;
  const Truth truth_;

 private:
  Committer committer_;
  SnapshotReader snapshots_{truth_};
  std::unique_ptr<LocalEvents> events_;
  std::unique_ptr<LocalPillar> pillar_;
};

struct StoreAccess {
  static Store wrap(std::shared_ptr<Backend> backend) { return Store(std::move(backend)); }
};

/// Fills in a table's versions from the catalog's.
void note_other_version(TableInfo& info, const Version& version);

}  // namespace cobble

// What a `Store` and a `Client` both offer, so that a program can be written once for either.
#pragma once

#include <cobble/backup.hpp>
#include <cobble/query.hpp>
#include <cobble/result.hpp>
#include <cobble/status.hpp>
#include <cobble/table.hpp>
#include <cobble/table_options.hpp>
#include <cobble/upload.hpp>
#include <cobble/values.hpp>

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

namespace cobble {

class Pillar;

/// What a call covers in a cluster.
enum class Scope : std::uint8_t { cluster, this_node };

/// A handle: cheap to copy and safe to share between threads. A store closes, after finishing the
/// reads under way, when its last `Database` and `Table` are gone.
class Database {
 public:
  /// Checks only the name, which is 1 to 255 of `A-Z a-z 0-9 _ . -`, and not dots alone.
  /// The table need not exist yet.
  Result<Table> table(std::string_view name = default_table) const;

  /// In name order.
  Result<std::vector<TableInfo>> tables() const;
  Result<Table> create_table(std::string_view name, const TableOptions& options = {}) const;
  /// Deletes every version of the table.
  Result<void> drop_table(std::string_view name) const;

  /// Begins the table's next version now, so that it keeps the writes and deletes made from here
  /// until an import with `replace` fills it.
  Result<void> prepare_table(std::string_view name,
                             const TableRequirements& requirements = {}) const;
  /// Switches back to the previous version, which has received every write since the switch.
  Result<void> rollback_table(std::string_view name) const;
  /// Reclaims the space of overwritten and deleted records now. This also happens by itself.
  Result<void> compact_table(std::string_view name, Scope scope = Scope::cluster) const;

  /// Changes which nodes of a cluster hold the table. Its partitions then move by themselves.
  Result<void> place_table(std::string_view name, const Replication& replication) const;
  /// Moves the node's partitions to the others, as far as there are others to take them.
  Result<void> drain_node(std::string_view name) const;
  /// Undoes `drain_node`.
  Result<void> resume_node(std::string_view name) const;
  /// Forgets a node that is drained or down.
  Result<void> remove_node(std::string_view name) const;
  /// What a router needs to know, encoded for `Client`. It is short if `known` is the current
  /// map's id. Fails with `not_found` on a stand-alone store.
  Result<std::string> cluster_map(std::uint64_t known) const;

  /// The documents that feed this store. Include <cobble/pillar.hpp>.
  [[nodiscard]] Pillar pillar() const;

  Result<Status> status() const;
  /// `Status::ready`, which a store knows without asking its catalog.
  [[nodiscard]] bool ready() const;
  /// Reads every checksum. Damage is a finding in the report, not an error.
  Result<VerifyReport> verify(Scope scope = Scope::cluster) const;

  /// Copies every table as it is at one moment, while reads and writes go on. Files that an earlier
  /// backup left in the destination are not copied again.
  Result<BackupReport> backup(const BackupOptions& options) const;

  /// The general form of `Table::batch_get`.
  Result<Values> read(const Query& query) const;
  /// Never blocks.
  void read(const Query& query, ReadCallback done) const;

  /// An upload that is neither committed nor aborted expires after a day without a new file.
  Result<UploadPlan> begin_upload(const UploadRequest& request) const;
  /// Files are numbered from 0, and a later one overwrites an earlier one's keys. Sending a number
  /// again replaces that file.
  Result<std::unique_ptr<FileReceiver>> receive_file(std::string_view upload_id,
                                                     std::uint64_t number) const;
  /// Fails unless exactly `file_count` files arrived. Repeating it is harmless.
  Result<CommitReceipt> commit_upload(std::string_view upload_id, std::uint64_t file_count) const;
  Result<void> abort_upload(std::string_view upload_id) const;

  /// The steps of `backup`, for a server to take on behalf of a remote caller.
  Result<HeldSnapshot> begin_snapshot() const;
  /// The next piece of one of its files; empty at the end.
  Result<std::string> read_snapshot(std::string_view id, std::string_view object,
                                    std::uint64_t offset) const;
  Result<void> end_snapshot(std::string_view id) const;

 protected:
  explicit Database(std::shared_ptr<Backend> backend);
  [[nodiscard]] Backend& backend() const { return *backend_; }

 private:
  std::shared_ptr<Backend> backend_;
};

}  // namespace cobble

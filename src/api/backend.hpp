// What stands behind `Database` and `Table`: a store in this process, or a server.
#pragma once

#include <cobble/backup.hpp>
#include <cobble/database.hpp>
#include <cobble/status.hpp>
#include <cobble/table.hpp>
#include <cobble/upload.hpp>

#include "disk/scratch.hpp"
#include "objects/folder.hpp"
#include "replica/reader.hpp"

#include <span>
#include <string_view>
#include <vector>

namespace cobble {

class EventService;
class PillarService;

enum class NodeChange : std::uint8_t { drain, resume, remove };

/// Each call means what its namesake in the public API does. That layer has already checked table
/// names, and the counts and sizes that need no knowledge of the table.
class Backend : public Reader {
 public:
  virtual Result<WriteToken> write(std::string_view table, std::span<const Record> records,
                                   const TableRequirements& requirements) = 0;

  virtual Result<TableOptions> table_options(std::string_view table) = 0;
  virtual std::optional<TableOptions> known_table_options(std::string_view table) = 0;
  virtual Result<TableInfo> table_info(std::string_view table) = 0;
  virtual Result<std::vector<TableInfo>> tables() = 0;
  virtual Result<void> create_table(std::string_view table, const TableOptions& options) = 0;
  virtual Result<void> drop_table(std::string_view table) = 0;
  virtual Result<void> prepare_table(std::string_view table,
                                     const TableRequirements& requirements) = 0;
  virtual Result<void> rollback_table(std::string_view table) = 0;
  virtual Result<void> compact_table(std::string_view table, Scope scope) = 0;

  // These fail unless it is a cluster's.
  virtual Result<void> advertise(std::string_view url);
  virtual Result<void> place_table(std::string_view table, const Replication& replication);
  virtual Result<void> change_node(std::string_view name, NodeChange change);
  virtual Result<std::string> cluster_map(std::uint64_t known);

  virtual EventService& events() = 0;
  virtual PillarService& pillar() = 0;

  virtual Result<Status> status() = 0;
  virtual bool ready() = 0;
  virtual Result<VerifyReport> verify(Scope scope) = 0;

  /// Where to build the files of an upload.
  virtual Result<ScratchSpace> scratch() = 0;
  virtual Result<UploadPlan> begin_upload(const UploadRequest& request) = 0;
  /// `file` is a whole, verified batch file in `scratch()`. The caller removes it afterwards.
  virtual Result<void> stage_file(std::string_view upload_id, std::uint64_t number,
                                  const Path& file) = 0;
  /// The same for `size` bytes from elsewhere, which it verifies.
  virtual Result<void> stage_stream(std::string_view upload_id, std::uint64_t number,
                                    std::uint64_t size, PieceStream& stream) = 0;
  virtual Result<CommitReceipt> commit_upload(std::string_view upload_id,
                                              std::uint64_t file_count) = 0;
  virtual Result<void> abort_upload(std::string_view upload_id) = 0;

  virtual Result<HeldSnapshot> begin_snapshot() = 0;
  virtual Result<std::string> read_snapshot(std::string_view id, std::string_view object,
                                            std::uint64_t offset) = 0;
  virtual Result<void> end_snapshot(std::string_view id) = 0;
};

}  // namespace cobble

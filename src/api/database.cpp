// Checks what can be checked without knowing the table, and passes the call to the backend.
#include <cobble/database.hpp>

#include "api/backend.hpp"
#include "api/checked_read.hpp"
#include "batch/checked_copy.hpp"
#include "types/table_rules.hpp"

namespace cobble {
namespace {

Error stands_alone() {
  return fail(ErrorCode::not_found, "this is a stand-alone store, and has no nodes");
}

Result<void> change_node(Backend& backend, std::string_view name, NodeChange change) {
  COBBLE_TRY(check_name(name, "node"));
  return backend.change_node(name, change);
}

class StagingReceiver final : public FileReceiver {
 public:
  StagingReceiver(std::shared_ptr<Backend> backend, const ScratchSpace& scratch,
                  std::string_view upload_id, std::uint64_t number)
      : backend_(std::move(backend)), upload_id_(upload_id), number_(number), copy_(scratch) {}

  Result<void> append(std::string_view bytes) override { return copy_.append(bytes); }

  Result<void> finish() override {
    const Result<ScratchPath> file = copy_.finish();
    if (!file) {
      // Here damage is the sender's to fix, and says nothing about this store.
      const bool refused = file.error().code == ErrorCode::corrupt;
      return Error{refused ? ErrorCode::invalid_value : file.error().code, file.error().message};
    }
    return backend_->stage_file(upload_id_, number_, file->path());
  }

 private:
  std::shared_ptr<Backend> backend_;
  std::string upload_id_;
  std::uint64_t number_;
  CheckedCopy copy_;
};

}  // namespace

Result<void> Backend::advertise(std::string_view /*url*/) { return stands_alone(); }

Result<void> Backend::place_table(std::string_view /*table*/, const Replication& /*replication*/) {
  return stands_alone();
}

Result<void> Backend::change_node(std::string_view /*name*/, NodeChange /*change*/) {
  return stands_alone();
}

Result<std::string> Backend::cluster_map(std::uint64_t /*known*/) { return stands_alone(); }

Database::Database(std::shared_ptr<Backend> backend) : backend_(std::move(backend)) {}

Result<Table> Database::table(std::string_view name) const {
  COBBLE_TRY(check_table_name(name));
  return Table(backend_, std::string(name));
}

Result<std::vector<TableInfo>> Database::tables() const { return backend_->tables(); }

Result<Table> Database::create_table(std::string_view name, const TableOptions& options) const {
  COBBLE_TRY(check_table_name(name));
  COBBLE_TRY(check_options(options));
  COBBLE_TRY(backend_->create_table(name, options));
  return table(name);
}

Result<void> Database::drop_table(std::string_view name) const {
  COBBLE_TRY(check_table_name(name));
  return backend_->drop_table(name);
}

Result<void> Database::prepare_table(std::string_view name,
                                     const TableRequirements& requirements) const {
  COBBLE_TRY(check_table_name(name));
  COBBLE_TRY(check_options(requirements));
  return backend_->prepare_table(name, requirements);
}

Result<void> Database::rollback_table(std::string_view name) const {
  COBBLE_TRY(check_table_name(name));
  return backend_->rollback_table(name);
}

Result<void> Database::compact_table(std::string_view name, Scope scope) const {
  COBBLE_TRY(check_table_name(name));
  return backend_->compact_table(name, scope);
}

Result<void> Database::place_table(std::string_view name, const Replication& replication) const {
  COBBLE_TRY(check_table_name(name));
  COBBLE_TRY(check_options(TableOptions{.replication = replication}));
  return backend_->place_table(name, replication);
}

Result<void> Database::drain_node(std::string_view name) const {
  return change_node(*backend_, name, NodeChange::drain);
}

Result<void> Database::resume_node(std::string_view name) const {
  return change_node(*backend_, name, NodeChange::resume);
}

Result<void> Database::remove_node(std::string_view name) const {
  return change_node(*backend_, name, NodeChange::remove);
}

Result<std::string> Database::cluster_map(std::uint64_t known) const {
  return backend_->cluster_map(known);
}

Result<Status> Database::status() const { return backend_->status(); }

bool Database::ready() const { return backend_->ready(); }

Result<VerifyReport> Database::verify(Scope scope) const { return backend_->verify(scope); }

Result<Values> Database::read(const Query& query) const { return checked_read(*backend_, query); }

void Database::read(const Query& query, ReadCallback done) const {
  checked_read(*backend_, query, std::move(done));
}

Result<UploadPlan> Database::begin_upload(const UploadRequest& request) const {
  COBBLE_TRY(check_table_name(request.table));
  COBBLE_TRY(check_options(request.requirements));
  return backend_->begin_upload(request);
}

Result<std::unique_ptr<FileReceiver>> Database::receive_file(std::string_view upload_id,
                                                             std::uint64_t number) const {
  COBBLE_ASSIGN(const ScratchSpace scratch, backend_->scratch());
  return {std::make_unique<StagingReceiver>(backend_, scratch, upload_id, number)};
}

Result<CommitReceipt> Database::commit_upload(std::string_view upload_id,
                                              std::uint64_t file_count) const {
  return backend_->commit_upload(upload_id, file_count);
}

Result<void> Database::abort_upload(std::string_view upload_id) const {
  return backend_->abort_upload(upload_id);
}

}  // namespace cobble

#include <cobble/table.hpp>

#include "api/backend.hpp"
#include "base/task_group.hpp"
#include "events/service.hpp"
#include "formats/importer.hpp"
#include "formats/storage.hpp"

#include <atomic>

namespace cobble {
namespace {

/// Staging a file mostly waits, for a sync or for the network.
constexpr unsigned max_concurrent_uploads = 4;

/// Aborted unless it is committed.
class Upload {
 public:
  Upload(Backend& backend, std::string_view table) : backend_(backend), table_(table) {}
  Upload(const Upload&) = delete;
  Upload& operator=(const Upload&) = delete;
  ~Upload() {
    std::ignore = staging_.wait();
    if (!id_.empty()) {
      std::ignore = backend_.abort_upload(id_);  // If this fails, the upload expires.
    }
  }

  Result<UploadPlan> begin(UploadRequest request) {
    request.table = table_;
    COBBLE_ASSIGN(UploadPlan plan, backend_.begin_upload(request));
    id_ = plan.id;
    return plan;
  }

  /// A failure shows in a later call.
  Result<void> stage(ScratchPath file) {
    return staging_.start([this, number = files_++, file = std::move(file)] {
      return backend_.stage_file(id_, number, file.path());
    });
  }

  Result<void> stage(std::uint64_t number, std::uint64_t size, PieceStream& stream) {
    COBBLE_TRY(backend_.stage_stream(id_, number, size, stream));
    ++files_;
    return {};
  }

  Result<CommitReceipt> commit(const std::stop_token& stop) {
    COBBLE_TRY(staging_.wait());
    if (stop.stop_requested()) {
      return import_cancelled();
    }
    COBBLE_ASSIGN(const CommitReceipt receipt, backend_.commit_upload(id_, files_));
    id_.clear();
    return receipt;
  }

 private:
  Backend& backend_;
  std::string_view table_;
  std::string id_;
  std::atomic<std::uint64_t> files_ = 0;
  TaskGroup staging_{"cobble-stage", max_concurrent_uploads};
};

}  // namespace

Result<ImportReport> Table::import(const ImportOptions& options) const {
  COBBLE_ASSIGN(ScratchSpace scratch, backend_->scratch());
  Upload upload(*backend_, name_);
  const ImportTarget target{
      .scratch = std::move(scratch),
      .begin = [&](UploadRequest request) { return upload.begin(std::move(request)); },
      .take_file = [&](ScratchPath file) { return upload.stage(std::move(file)); },
      .take_stream = [&](std::uint64_t number, std::uint64_t size,
                         PieceStream& stream) { return upload.stage(number, size, stream); },
      .arrange =
          [&](const std::set<std::int64_t>& slices) {
            return backend_->events().arrange(name_, slices);
          }};
  COBBLE_ASSIGN(ImportReport report, build_batch_files(options, target));
  COBBLE_ASSIGN(const CommitReceipt receipt, upload.commit(options.stop));
  report.version = receipt.version;
  report.token = receipt.token;
  return report;
}

}  // namespace cobble

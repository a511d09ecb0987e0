// Backup and restore. A backup runs in the caller, so a store and a client do it alike.
#include <cobble/store.hpp>

#include "api/catalog_backend.hpp"
#include "base/errors.hpp"
#include "batch/checked_copy.hpp"
#include "log/restore.hpp"

#include <algorithm>
#include <tuple>

namespace cobble {
namespace {

BackupReport report_on(const Snapshot& snapshot) {
  BackupReport report;
  for (const auto& [version, files, state] : snapshot.versions) {
    report.tables += version.role == Role::current ? 1 : 0;
  }
  for (const BatchObject& file : snapshot.objects()) {
    report.files += 1;
    report.bytes += file.summary.file_bytes;
  }
  return report;
}

class BackupRun {
 public:
  BackupRun(Backend& backend, const BackupOptions& options, ScratchSpace scratch, BackupSet& set,
            HeldSnapshot held)
      : backend_(backend),
        options_(options),
        scratch_(std::move(scratch)),
        set_(set),
        held_(std::move(held)) {}
  BackupRun(const BackupRun&) = delete;
  BackupRun& operator=(const BackupRun&) = delete;
  ~BackupRun() { std::ignore = backend_.end_snapshot(held_.id); }  // If this fails, it expires.

  Result<BackupReport> run() {
    COBBLE_ASSIGN(const Snapshot snapshot, snapshot_from_json(held_.manifest));
    BackupReport report = report_on(snapshot);
    for (const BatchObject& file : snapshot.objects()) {
      COBBLE_ASSIGN(const bool present, is_present(file));
      if (present) {
        continue;
      }
      auto copy = fetch(file);
      if (!copy) {
        return copy.error().within("cannot copy object " + file.object);
      }
      COBBLE_TRY(set_.put(file, std::move(*copy)));
      report.files_copied += 1;
      report.bytes_copied += file.summary.file_bytes;
    }
    COBBLE_ASSIGN(report.number, set_.add(snapshot));
    return report;
  }

 private:
  Result<bool> is_present(const BatchObject& file) {
    if (!options_.verify || !set_.holds(file)) {
      return set_.holds(file);
    }
    // Reading the backup alone could take longer than a snapshot may stay idle.
    COBBLE_TRY(backend_.read_snapshot(held_.id, file.object, end_of_file));
    const Result<void> whole = set_.check(file);
    if (!whole && whole.error().code != ErrorCode::corrupt) {
      return whole.error();
    }
    return whole.ok();
  }

  Result<ScratchPath> fetch(const BatchObject& file) {
    CheckedCopy copy(scratch_);
    for (std::uint64_t offset = 0; offset < file.summary.file_bytes;) {
      if (options_.stop.stop_requested()) {
        return fail(ErrorCode::cancelled, "the backup was stopped");
      }
      COBBLE_ASSIGN(const std::string piece, backend_.read_snapshot(held_.id, file.object, offset));
      if (piece.empty()) {
        break;  // The checksum will not match.
      }
      COBBLE_TRY(copy.append(piece));
      offset += piece.size();
    }
    COBBLE_ASSIGN(ScratchPath path, copy.finish());
    COBBLE_TRY(check_identity(scratch_.files, path.path(), file));
    return path;
  }

  static constexpr std::uint64_t end_of_file = UINT64_MAX;

  Backend& backend_;
  const BackupOptions& options_;
  ScratchSpace scratch_;
  BackupSet& set_;
  HeldSnapshot held_;
};

}  // namespace

Result<BackupReport> Database::backup(const BackupOptions& options) const {
  if (options.keep == 0U) {
    return fail(ErrorCode::invalid_argument, "a backup keeps at least itself");
  }
  COBBLE_ASSIGN(const ScratchSpace scratch, backend_->scratch());
  COBBLE_ASSIGN(BackupSet set, BackupSet::open(options.destination, scratch.files, options.stop));
  COBBLE_ASSIGN(HeldSnapshot held, backend_->begin_snapshot());
  COBBLE_ASSIGN(const BackupReport report,
                BackupRun(*backend_, options, scratch, set, std::move(held)).run());
  if (options.keep) {
    if (const auto pruned = set.keep_newest(*options.keep); !pruned) {
      return pruned.error().within(
          fmt::format("backup {} is complete, but older ones remain", report.number));
    }
  }
  return report;
}

Result<HeldSnapshot> Database::begin_snapshot() const { return backend_->begin_snapshot(); }

Result<std::string> Database::read_snapshot(std::string_view id, std::string_view object,
                                            std::uint64_t offset) const {
  return backend_->read_snapshot(id, object, offset);
}

Result<void> Database::end_snapshot(std::string_view id) const {
  return backend_->end_snapshot(id);
}

Result<BackupReport> CatalogBackend::restore(const RestoreOptions& from, const StoreOptions& into,
                                             const Environment& environment) {
  // The backup is read first, so that a wrong source leaves no data directory behind.
  COBBLE_ASSIGN(const BackupSet set, BackupSet::open(from.source, *environment.files, from.stop));
  COBBLE_ASSIGN(const BackupSet::Backup backup, set.read(from.number));
  COBBLE_ASSIGN(const auto store, open(into, environment));
  COBBLE_TRY(restore_snapshot(store->truth_, set, backup.snapshot));
  for (const auto& [version, files, state] : backup.snapshot.versions) {
    if (version.role == Role::current) {
      COBBLE_TRY(store->show(version.table, Urgency::where_possible));
    }
  }
  BackupReport report = report_on(backup.snapshot);
  report.number = backup.number;
  report.files_copied = report.files;
  report.bytes_copied = report.bytes;
  return report;
}

Result<BackupReport> Store::restore(const RestoreOptions& from, const StoreOptions& into) {
  return CatalogBackend::restore(from, into, {});
}

}  // namespace cobble

#include "log/verify.hpp"

#include "base/errors.hpp"
#include "batch/batch_file.hpp"

#include <set>

namespace cobble {
namespace {

constexpr std::size_t most_findings = 1000;

Result<void> verify_file(LocalFiles& files, FileId id, const LocalFile& expected) {
  COBBLE_ASSIGN(const BatchFile file, BatchFile::open(files.file_system(), files.path_of(id)));
  COBBLE_TRY(check_identity(file.summary(), expected.summary, file.file().path()));
  file.file().leave_page_cache();
  return file.verify();
}

}  // namespace

Result<VerifyReport> verify_store(const Parts& parts) {
  VerifyReport report;
  const auto note = [&report](const Result<void>& outcome, std::string_view place) {
    if (!outcome && report.damage.size() < most_findings) {
      report.damage.push_back(outcome.error().within(place).message);
    }
  };
  note(parts.catalog.check(), "the catalog");
  note(parts.replica.index().verify(), "the index (remove its directory, and it is rebuilt)");

  // Files are noted before objects are listed, so that each one's object was there to be listed.
  struct Partition {
    std::shared_ptr<LocalVersion> version;
    const LocalPartition& state;
    FileMap files;
  };
  std::vector<Partition> partitions;
  for (const auto& version : parts.replica.versions()) {
    for (const LocalPartition& partition : version->partitions) {
      partitions.push_back({version, partition, partition.files()});
    }
  }
  std::set<std::string, std::less<>> objects;
  COBBLE_TRY(parts.objects.list([&](std::string_view name) -> Result<void> {
    objects.emplace(name);
    return {};
  }));

  for (const auto& [version, state, files] : partitions) {
    const std::string place =
        fmt::format("table {}, version {}", version->version.table, version->version.number);
    for (const auto& [id, file] : files) {
      Result<void> outcome = verify_file(parts.replica.files(), id, file);
      if (!state.file(id) || !parts.replica.find(version->version.id)) {
        continue;  // Compacted or dropped meanwhile.
      }
      if (!outcome) {
        parts.replica.files().report_damage(id, outcome.error());
      } else if (!objects.contains(file.object)) {
        outcome = fail(ErrorCode::corrupt, "object {} is missing", file.object);
      }
      note(outcome, place);
      report.files += 1;
      report.records += file.summary.records;
      report.bytes += file.summary.file_bytes;
      COBBLE_TRY(parts.pacer.pause());
    }
  }
  return report;
}

}  // namespace cobble

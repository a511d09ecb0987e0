#include "log/compactor.hpp"

#include "base/errors.hpp"
#include "log/rewrite.hpp"
#include "types/accumulation.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <thread>

namespace cobble {
namespace {

bool is_left_untidy(const CompactionInput& file) {
  return file.excluded && (file.damaged || file.dead_puts() > 0);
}

}  // namespace

std::vector<CompactionInput> Compactor::applied_files(const FileList& list,
                                                      const LocalPartition& local) {
  const auto damaged = parts_.replica.files().damaged();
  const std::lock_guard lock(mutex_);
  std::erase_if(failures_, [&](const auto& failure) { return !damaged.contains(failure.first); });
  std::vector<CompactionInput> files;
  for (const ListedFile& listed : list.files) {
    const auto file = local.file(listed.id);
    if (!file) {
      break;
    }
    // The damaged record may have been overwritten since, but finding out takes a whole rewrite.
    const auto failure = failures_.find(listed.id);
    const bool hopeless = failure != failures_.end() &&
                          (failure->second.live_records == file->live_records ||
                           (file->live_bytes > mebibyte &&
                            std::chrono::steady_clock::now() < failure->second.retry_at));
    files.push_back({*file, damaged.contains(listed.id), hopeless});
  }
  return files;
}

void Compactor::note_failure(FileId id, const LocalPartition& local) {
  const std::lock_guard lock(mutex_);
  failures_[id] = {.live_records = local.file(id).value_or(LocalFile()).live_records,
                   .retry_at = std::chrono::steady_clock::now() + std::chrono::minutes(1)};
}

Result<bool> Compactor::step(LocalVersion& version, std::uint32_t partition, Effort effort) {
  const PartitionId id{version.version.id, partition};
  const auto lock = partitions_.lock(id);
  const LocalPartition& local = version.partitions[partition];
  if (leases_ != nullptr && !local.ready()) {
    return false;  // It is other nodes'.
  }
  COBBLE_ASSIGN(const FileList list, applied_list(version, partition));
  const std::uint64_t generation = local.generation();
  if (!local.ready_since(generation)) {
    return false;
  }
  // On a full disk, the runs that fit make room for the others.
  CompactionLimits limits = limits_;
  COBBLE_ASSIGN(const std::uint64_t room, parts_.scratch.room(Reserve::half));
  limits.output_bytes = std::min(limits.output_bytes, room);
  auto files = applied_files(list, local);
  for (CompactionInput& file : files) {
    file.excluded = file.excluded || file.kept_bytes() > room;
  }
  const auto run = choose_run(files, effort, limits);
  if (!run) {
    COBBLE_TRY(trim(id, local));  // An earlier run may have been cut off before that.
    if (effort == Effort::thorough && std::ranges::any_of(files, is_left_untidy)) {
      return fail(ErrorCode::unavailable,
                  "partition {} has a file that is damaged, or too large for the free space",
                  partition);
    }
    return false;
  }

  Duty duty(leases_);
  COBBLE_TRY(duty.take(
      fmt::format("compacting {:x}/{}", static_cast<std::uint64_t>(id.version), partition)));
  COBBLE_ASSIGN(const auto output, write_output(version, partition, list, files, *run));
  if (!local.ready_since(generation)) {
    return false;  // The index was cleared meanwhile, so live records may have looked dead.
  }
  CompactionTerms terms{duty.fence()};
  if (accumulation_of(version.version.options) != nullptr) {
    // The output would bring back what a later delete has removed from the inputs.
    COBBLE_ASSIGN(const FileList later, applied_list(version, partition));
    terms.no_deletes_after = later.position.number;
    for (std::size_t at = run->first; at < run->first + run->count; ++at) {
      if (local.file(list.files[at].id).value_or(LocalFile()).live_records !=
          files[at].live_records) {
        return fail(ErrorCode::conflict, "a delete overtook the compaction");
      }
    }
  }
  COBBLE_TRY(commit(id, list, *run, output, terms));
  runs_.add();
  COBBLE_TRY(applied_list(version, partition));
  COBBLE_TRY(trim(id, local));
  return true;
}

Result<void> Compactor::commit(const PartitionId& id, const FileList& list, CompactionRun run,
                               const std::optional<ScratchPath>& output,
                               const CompactionTerms& terms) {
  const auto inputs = std::span(list.files).subspan(run.first, run.count) |
                      std::views::transform(&ListedFile::id) | std::ranges::to<std::vector>();
  return parts_.publish(output ? std::span(&output->path(), 1) : std::span<const Path>(),
                        [&](std::span<const BatchObject> stored) {
                          bytes_written_.add(output ? stored.front().summary.file_bytes : 0);
                          return parts_.catalog.commit_compaction(
                              id, inputs, output ? std::optional(stored.front()) : std::nullopt,
                              terms);
                        });
}

Result<FileList> Compactor::applied_list(LocalVersion& version, std::uint32_t partition) {
  COBBLE_ASSIGN(FileList list, parts_.catalog.file_list({version.version.id, partition}));
  COBBLE_TRY(follower_.advance(version, std::array{Follower::Goal{partition, list.position}}));
  return list;
}

Result<void> Compactor::trim(const PartitionId& id, const LocalPartition& local) {
  if (parts_.catalog.is_shared()) {
    return {};  // Other replicas may still need the log.
  }
  COBBLE_ASSIGN(const bool needed, parts_.catalog.needs_trim(id));
  if (!needed) {
    return {};
  }
  // The log may lose only what the index is sure to keep.
  const LogPosition applied = local.position().value_or(LogPosition());
  COBBLE_TRY(parts_.replica.index().sync());
  COBBLE_TRY(parts_.catalog.trim_log(id, applied.number));
  return parts_.collect_garbage();
}

Result<std::optional<ScratchPath>> Compactor::write_output(const LocalVersion& version,
                                                           std::uint32_t partition,
                                                           const FileList& list,
                                                           std::span<const CompactionInput> files,
                                                           CompactionRun run) {
  std::vector<ListedFile> sources;
  std::uint64_t bytes = 0;
  for (std::size_t at = run.first; at < run.first + run.count; ++at) {
    if (files[at].kept_bytes() > 0) {
      sources.push_back(list.files[at]);
      bytes += files[at].kept_bytes();
    }
  }
  if (sources.empty()) {
    return std::optional<ScratchPath>();
  }
  Rewrite job{.partition = {version.version.id, partition},
              .table = version.version.options,
              .inputs = sources,
              .older = {},
              .on_damage = [&](FileId file, const Error& error) {
                parts_.replica.files().report_damage(file, error);
                note_failure(file, version.partitions[partition]);
              }};
  if (run.search_older) {
    job.older.emplace();
    for (std::size_t at = 0; at < run.first; ++at) {
      if (files[at].dead_puts() > 0) {
        job.older->push_back(list.files[at].id);
      }
    }
  }
  const Result<void> room = parts_.scratch.require_room(reserved_bytes_ += bytes, Reserve::half);
  auto output = room ? rewrite(parts_, job) : room.error();
  reserved_bytes_ -= bytes;
  return output;
}

Result<void> Compactor::compact_thoroughly(std::string_view table) {
  for (const auto& version : parts_.replica.versions_of(table)) {
    for (std::uint32_t partition = 0; partition < version->partitions.size(); ++partition) {
      // Each step tidies or removes a file. The bound keeps new writes from holding us for ever.
      bool more = true;
      for (std::size_t left = (2 * version->partitions[partition].files().size()) + 1;
           more && left > 0; --left) {
        Result<bool> stepped = step(*version, partition, Effort::thorough);
        for (int conflicts = 0;
             !stepped && (stepped.error().code == ErrorCode::locked ||
                          (stepped.error().code == ErrorCode::conflict && ++conflicts < 20));) {
          std::this_thread::sleep_for(std::chrono::milliseconds(100));
          COBBLE_TRY(parts_.pacer.pause());
          stepped = step(*version, partition, Effort::thorough);
        }
        COBBLE_ASSIGN(more, std::move(stepped));
      }
    }
  }
  return {};
}

bool Compactor::is_behind(const LocalPartition& partition) const {
  std::size_t small_files = 0;
  std::uint64_t file_bytes = 0;
  std::uint64_t kept_bytes = 0;
  partition.each_file([&](FileId, const LocalFile& file) {
    small_files += file.summary.file_bytes < mebibyte ? 1 : 0;
    file_bytes += file.summary.file_bytes;
    kept_bytes += file.live_bytes + file.delete_bytes;
  });
  // The allowance spares a small table a compaction for each write.
  return small_files > limits_.most_small_files ||
         file_bytes > (kept_bytes * 7 / 4) + (16 * limits_.least_waste_bytes);
}

void Compactor::relieve(std::string_view table) {
  for (const auto& version : parts_.replica.versions_of(table)) {
    for (std::uint32_t partition = 0; partition < version->partitions.size(); ++partition) {
      // A failure is not the writer's, and the background work will meet and report it.
      for (Result<bool> more = true; more && *more && is_behind(version->partitions[partition]);) {
        more = step(*version, partition, Effort::routine);
      }
    }
  }
}

}  // namespace cobble

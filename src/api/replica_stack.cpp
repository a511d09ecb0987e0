#include "api/replica_stack.hpp"

#include "log/verify.hpp"

#include <algorithm>

namespace cobble {
namespace {

using namespace std::chrono_literals;

Result<std::unique_ptr<DiskReader>> open_disk_reader(IoMode mode) {
  if (mode != IoMode::pread) {
    auto uring = make_uring_reader();
    if (uring || mode == IoMode::uring) {
      return uring;
    }
  }
  return make_pread_reader();
}

void add_table_problems(Follower& follower, std::vector<std::string>& problems) {
  for (const auto& [table, error] : follower.problems()) {
    problems.push_back(error.within("table " + table).message);
  }
}

}  // namespace

Result<std::unique_ptr<ReplicaStack>> ReplicaStack::open(const StoreOptions& options,
                                                         const DataDirectory& data,
                                                         const Truth& truth,
                                                         CompactionLimits limits, Leases* leases) {
  COBBLE_ASSIGN(auto disk, open_disk_reader(options.io));
  COBBLE_ASSIGN(auto opened, Replica::open(*data.files, {data.path, options.cache_bytes,
                                                         options.max_read_bytes}));
  return std::make_unique<ReplicaStack>(options, std::move(opened), std::move(disk), truth, limits,
                                        leases);
}

ReplicaStack::ReplicaStack(const StoreOptions& options, std::unique_ptr<Replica> opened,
                           std::unique_ptr<DiskReader> disk, const Truth& truth,
                           CompactionLimits limits, Leases* leases)
    : cache_bytes(options.cache_bytes),
      replica(std::move(opened)),
      reader(*replica, std::move(disk), options.max_read_bytes),
      pacer(reader.counters().reads),
      parts{{truth.catalog, truth.objects, {truth.scratch.files, truth.scratch.directory, &pacer}},
            *replica,
            pacer},
      follower(parts),
      compactor(parts, follower, limits, leases),
      maintenance(parts, follower, compactor, truth.catalog.clock()) {}

void ReplicaStack::start_tidying() {
  // Resting first spares a short-lived process the work, and lets small files gather.
  tidying.start("cobble-tidy", [this] { return maintenance.step() ? 20ms : 500ms; }, 500ms);
}

void ReplicaStack::describe(Status& status) {
  constexpr auto counter = Metric::Kind::counter;
  constexpr auto gauge = Metric::Kind::gauge;
  const CacheStatistics cache = replica->cache()->statistics();
  const ReadCounters& reads = reader.counters();
  status.io = reader.io_name();
  status.cache_capacity_bytes = cache_bytes;
  status.cache_used_bytes = cache.bytes;
  status.metrics.insert(
      status.metrics.end(),
      {{"cobble_reads_total", "Batches read.", counter, reads.reads.value()},
       {"cobble_cache_hits_total", "Keys answered by the cache.", counter, cache.hits},
       {"cobble_cache_misses_total", "Keys looked up in the index.", counter, cache.misses},
       {"cobble_cache_evictions_total", "Entries evicted from the cache.", counter,
        cache.evictions},
       {"cobble_cache_entries", "Entries in the cache.", gauge, cache.entries},
       {"cobble_cache_bytes", "Memory that those entries take.", gauge, cache.bytes},
       {"cobble_disk_reads_total", "Values read from batch files.", counter,
        reads.disk_reads.value()},
       {"cobble_disk_read_bytes_total", "Bytes of those reads.", counter, reads.disk_bytes.value()},
       {"cobble_failed_keys_total", "Keys that could not be read.", counter,
        reads.failed_keys.value()},
       {"cobble_compactions_total", "Runs of files compacted.", counter, compactor.runs()},
       {"cobble_compaction_bytes_total", "Bytes written by compaction.", counter,
        compactor.bytes_written()},
       {"cobble_rebuilds_total", "Partitions built anew because their place in the log was gone.",
        counter, follower.rebuilds()}});
  add_table_problems(follower, status.problems);
  std::ranges::copy(maintenance.problems(), std::back_inserter(status.problems));
  for (const auto& [file, error] : replica->files().damaged()) {
    status.problems.push_back(error.message);
  }
  if (const auto room = parts.scratch.require_room(0); !room) {
    status.problems.push_back(room.error().message);
  }
}

Result<VerifyReport> ReplicaStack::verify() {
  COBBLE_ASSIGN(VerifyReport report, verify_store(parts));
  // A file that could not even be applied is in no list that the check walks.
  add_table_problems(follower, report.damage);
  return report;
}

}  // namespace cobble

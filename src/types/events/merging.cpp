// What a compaction makes of an events table's records.
#include "types/events/events_type.hpp"
#include "types/events/run_merge.hpp"

namespace cobble::events {
namespace {

using Merge = Accumulation::Merge;

std::string_view bare(const std::string& stamped) {
  return std::string_view(stamped).substr(0, stamped.size() - stamp_bytes);
}

/// These three take the keys from `at` that belong together, and give the next one.
Result<std::size_t> merge_directory(const Merge& job, std::size_t at, DirectoryKey sum) {
  for (++at; at < job.keys.size(); ++at) {
    const auto entry = decode_directory_key(bare(job.keys[at]));
    if (!entry || !entry->same_entry(sum)) {
      break;
    }
    sum.events += entry->events;
    sum.bytes += entry->bytes;
  }
  // A day later than reads, so that a clock which runs ahead loses nothing.
  const std::chrono::microseconds yesterday = (job.now - std::chrono::days(1)).time_since_epoch();
  if (sum.end() > horizon(job.table.events, yesterday.count())) {
    COBBLE_TRY(job.emit(encode_directory_key(sum), ""));
  }
  return at;
}

/// Never across generations: a seal must keep apart what came before it and what came after.
Result<std::size_t> merge_runs(const Merge& job, std::size_t at, const RunKey& head) {
  std::vector<ListedRun> runs;
  for (; at < job.keys.size(); ++at) {
    auto run = decode_run_key(bare(job.keys[at]));
    if (!run || run->prefix != head.prefix || run->generation != head.generation) {
      break;
    }
    runs.push_back({std::move(*run), job.keys[at]});
  }
  const auto sources = sources_of(runs);
  RunMerge merge(sources, [&](std::size_t index, std::string& kept) -> Result<std::string_view> {
    COBBLE_ASSIGN(
        kept, job.load(std::ranges::lower_bound(job.keys, runs[index].stamped) - job.keys.begin()));
    return std::string_view(kept);
  });
  RunCutter cutter(std::string(head.prefix), head.generation, job.emit);
  while (true) {
    COBBLE_ASSIGN(const StoredEvent* const event, merge.next());
    if (event == nullptr) {
      COBBLE_TRY(cutter.flush());
      return at;
    }
    COBBLE_TRY(cutter.add(*event));
  }
}

Result<std::size_t> copy_record(const Merge& job, std::size_t at) {
  COBBLE_ASSIGN(const std::string value, job.load(at));
  COBBLE_TRY(job.emit(bare(job.keys[at]), value));
  return at + 1;
}

}  // namespace

Result<void> merge(const Merge& job) {
  for (std::size_t at = 0; at < job.keys.size();) {
    if (const auto entry = decode_directory_key(bare(job.keys[at]))) {
      COBBLE_ASSIGN(at, merge_directory(job, at, *entry));
    } else if (const auto run = decode_run_key(bare(job.keys[at]))) {
      COBBLE_ASSIGN(at, merge_runs(job, at, *run));
    } else {
      COBBLE_ASSIGN(at, copy_record(job, at));
    }
  }
  return {};
}

}  // namespace cobble::events

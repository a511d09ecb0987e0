#include "log/compaction_policy.hpp"

#include <algorithm>
#include <vector>

namespace cobble {
namespace {

using Files = std::span<const CompactionInput>;

constexpr std::size_t most_inputs = 256;
/// A file is rewritten once this much of it is waste, so at rest the files take at most 1.54 times
/// the live data.
constexpr std::uint64_t waste_percent = 35;
/// Below this, rewriting a file costs its syncs and not its bytes, so all count as equals.
constexpr std::uint64_t least_weight = 64 * kibibyte;
/// Moving a record in the index takes about as long as copying this much.
constexpr std::uint64_t record_weight = 4 * kibibyte;
/// Dropping a delete is worth reading this many older keys.
constexpr std::uint64_t keys_searched_per_delete = 16;

/// The files before a run that may hold a key which the run deletes.
struct Older {
  std::uint64_t dead_puts = 0;
  std::uint64_t records = 0;
  bool readable = true;

  void add(const CompactionInput& file) {
    readable = readable && (!file.excluded || file.dead_puts() == 0);
    dead_puts += file.dead_puts();
    records += file.dead_puts() > 0 ? file.summary.records : 0;
  }
  [[nodiscard]] bool worth_searching(std::uint64_t deletes) const {
    return readable && deletes * keys_searched_per_delete >= records;
  }
};

/// How many of the first files can go into one output. One always can.
std::size_t longest_run(Files files, const CompactionLimits& limits) {
  std::uint64_t bytes = 0;
  std::uint64_t records = 0;
  std::uint64_t directory_bytes = 0;
  std::size_t count = 0;
  for (; count < std::min(files.size(), most_inputs) && !files[count].excluded; ++count) {
    const CompactionInput& file = files[count];
    bytes += file.kept_bytes();
    records += file.live_records + file.summary.deletes;
    directory_bytes += file.kept_bytes() > 0 ? file.summary.directory_bytes() : 0;
    if (count > 0 && (bytes > limits.output_bytes || records > limits.output_records ||
                      directory_bytes > max_directory_bytes / 4)) {
      break;
    }
  }
  return count;
}

/// What rewriting it costs, in bytes.
std::uint64_t weight_of(const CompactionInput& file) {
  const std::uint64_t records = file.live_records + file.summary.deletes;
  return std::max(file.kept_bytes() + (records * record_weight), least_weight);
}

/// The longest run from the first file in which none outweighs the rest. A record's file thus at
/// least doubles each time that it is rewritten.
std::size_t balanced_run(Files files, const CompactionLimits& limits) {
  std::uint64_t total = 0;
  std::uint64_t largest = 0;
  std::size_t best = 0;
  const std::size_t longest = longest_run(files, limits);
  for (std::size_t count = 1; count <= longest; ++count) {
    const std::uint64_t weight = weight_of(files[count - 1]);
    total += weight;
    largest = std::max(largest, weight);
    best = 2 * largest <= total ? count : best;
  }
  return best;
}

/// Counts only what a rewrite is sure to remove.
bool is_wasteful(const CompactionInput& file, const Older& older, const CompactionLimits& limits) {
  const BatchSummary& summary = file.summary;
  std::uint64_t needed =
      batch_header_bytes + batch_footer_bytes + value_alignment + file.kept_bytes();
  // Each delete that still hides something accounts for one older dead put.
  if (summary.deletes > older.dead_puts && older.worth_searching(summary.deletes)) {
    needed -= file.delete_bytes / summary.deletes * (summary.deletes - older.dead_puts);
  }
  const std::uint64_t waste = summary.file_bytes - std::min(needed, summary.file_bytes);
  return waste >= limits.least_waste_bytes && 100 * waste >= waste_percent * summary.file_bytes;
}

/// A value that its own import overwrote is in no directory, and shows only as excess bytes.
bool hides_values(const CompactionInput& file) {
  const std::uint64_t records = file.summary.records;
  const std::uint64_t paddings =
      std::min(records, file.live_bytes / small_value_bytes) + (records / 128) + 2;
  return file.summary.file_bytes >
         batch_header_bytes + batch_footer_bytes + file.kept_bytes() + (paddings * value_alignment);
}

CompactionRun run_at(Files files, std::size_t first, std::size_t count, Effort effort) {
  Older older;
  for (const CompactionInput& file : files.first(first)) {
    older.add(file);
  }
  std::uint64_t deletes = 0;
  for (const CompactionInput& file : files.subspan(first, count)) {
    deletes += file.summary.deletes;
  }
  return {first, count,
          deletes > 0 && (effort == Effort::thorough || older.worth_searching(deletes))};
}

}  // namespace

std::optional<CompactionRun> choose_run(Files files, Effort effort,
                                        const CompactionLimits& limits) {
  const bool thorough = effort == Effort::thorough;
  for (std::size_t first = 0; first < files.size(); ++first) {
    const std::size_t count = balanced_run(files.subspan(first), limits);
    if (count >= (thorough ? 2 : limits.least_merged)) {
      return run_at(files, first, count, effort);
    }
  }

  std::vector<bool> wanted;
  Older older;
  for (const CompactionInput& file : files) {
    const bool untidy = file.dead_puts() > 0 || file.summary.deletes > 0 || hides_values(file);
    wanted.push_back(!file.excluded &&
                     (file.damaged || (thorough && untidy) || is_wasteful(file, older, limits)));
    older.add(file);
  }
  const auto start = std::find(wanted.begin(), wanted.end(), true);
  if (start == wanted.end()) {
    return std::nullopt;
  }
  const std::size_t first = start - wanted.begin();
  const std::size_t neighbours = std::find(start, wanted.end(), false) - start;
  return run_at(files, first, longest_run(files.subspan(first, neighbours), limits), effort);
}

}  // namespace cobble

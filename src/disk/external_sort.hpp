// Sorts more records than fit in memory, by key. Records with one key stay in the order they came.
#pragma once

#include <cobble/limits.hpp>

#include "base/task_group.hpp"
#include "disk/scratch.hpp"

#include <array>
#include <atomic>
#include <functional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace cobble {

struct SortLimits {
  /// Records fill one half of this while the other is sorted and set aside on disk.
  std::size_t memory_bytes = 64 * mebibyte;
  /// This many such runs of one size are merged into one, which bounds the open files.
  std::size_t runs_at_once = 128;
  std::stop_token stop{};
};

class ExternalSort {
 public:
  using Visitor = std::function<Result<void>(std::string_view key, std::string_view payload)>;

  explicit ExternalSort(ScratchSpace scratch, SortLimits limits = {});
  ~ExternalSort() { abandoned_ = true; }

  Result<void> add(std::string_view key, std::string_view payload);
  /// Visits every record. Call it once, last.
  Result<void> drain(const Visitor& visit);

 private:
  struct Held {
    std::array<std::uint64_t, 2>
        head;  // The key's first bytes, which spare most comparisons a miss.
    std::size_t offset;
    std::uint32_t key_bytes;
    std::uint32_t payload_bytes;
  };
  struct Heap {
    std::string bytes;
    std::vector<Held> held;

    /// In order. It is empty afterwards.
    Result<void> drain(const Visitor& visit);
  };
  struct Run {
    ScratchPath file;
    unsigned merges;
  };

  Result<void> begin_spill();
  Result<void> spill();
  Result<ScratchPath> write_run(const std::function<Result<void>(const Visitor&)>& source) const;
  Result<void> merge(std::span<const Run> runs, const Visitor& visit) const;

  ScratchSpace scratch_;
  SortLimits limits_;
  std::atomic<bool> abandoned_ = false;  // Cuts a spill short.
  Heap filling_;
  // The spiller's, while it runs:
  Heap spilling_;
  std::vector<Run> runs_;  // Oldest first.
  TaskGroup spiller_{"cobble-sort", 1};
};

}  // namespace cobble

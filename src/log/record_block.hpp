// The part of publishing that can run in parallel: check, compress, checksum and partition.
#pragma once

#include <cobble/result.hpp>
#include <cobble/upload.hpp>

#include "batch/record_run.hpp"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cobble {

/// A few megabytes of records, sorted into the partitions of each layout of a plan.
class RecordBlock {
 public:
  explicit RecordBlock(const UploadPlan& plan);

  /// Copies a put or, with no value, a delete. The value must be valid for the table's type; the
  /// key and the value's size are checked here, and a refused record leaves the block as it was.
  Result<void> add(std::string_view key, std::optional<std::string_view> value, Origin origin = {});
  /// The same for a caller that chooses the partition, in a plan with one layout.
  Result<void> add_to(std::uint32_t partition, std::string_view key,
                      std::optional<std::string_view> value);

  /// One for each partition of each layout, in the plan's order.
  std::span<RecordRun> runs() { return runs_; }

 private:
  Result<void> put(std::string_view key, std::optional<std::string_view> value, Origin origin,
                   std::optional<std::uint32_t> partition);

  TableOptions options_;
  std::vector<std::uint32_t> layouts_;
  std::vector<RecordRun> runs_;
  std::string compressed_;
};

}  // namespace cobble

#include "log/record_block.hpp"

#include "base/hash.hpp"
#include "batch/codec.hpp"
#include "types/table_rules.hpp"

#include <numeric>

namespace cobble {

RecordBlock::RecordBlock(const UploadPlan& plan)
    : options_(plan.options),
      layouts_(plan.layouts),
      runs_(std::accumulate(layouts_.begin(), layouts_.end(), std::size_t{0})) {}

Result<void> RecordBlock::add(std::string_view key, std::optional<std::string_view> value,
                              Origin origin) {
  return put(key, value, origin, std::nullopt);
}

Result<void> RecordBlock::add_to(std::uint32_t partition, std::string_view key,
                                 std::optional<std::string_view> value) {
  return put(key, value, {}, partition);
}

Result<void> RecordBlock::put(std::string_view key, std::optional<std::string_view> value,
                              Origin origin, std::optional<std::uint32_t> partition) {
  COBBLE_TRY(check_key(key, options_));
  EncodedValue encoded;
  if (value) {
    COBBLE_TRY(check_value_size(value->size()));
    encoded = encode_value(*value, options_.compression, compressed_);
  }
  const auto description = value ? std::optional(encoded.description) : std::nullopt;
  std::size_t first_run = 0;
  for (const std::uint32_t partitions : layouts_) {
    runs_[first_run + (partition ? *partition % partitions : partition_of(key, partitions))].add(
        key, description, encoded.stored, origin);
    first_run += partitions;
  }
  return {};
}

}  // namespace cobble

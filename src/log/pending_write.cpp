#include "log/pending_write.hpp"

#include <ranges>

namespace cobble {

PendingWrite::PendingWrite(const Truth& truth, std::string table, UploadPlan plan)
    : truth_(truth),
      table_(std::move(table)),
      plan_(std::move(plan)),
      // Not paced: callers wait.
      publisher_({truth.scratch.files, truth.scratch.directory}, plan_,
                 [this](ScratchPath file) -> Result<void> {
                   built_.push_back(std::move(file));
                   return {};
                 }),
      block_(plan_) {}

Result<void> PendingWrite::add(std::string_view key, std::optional<std::string_view> value) {
  COBBLE_TRY(block_.add(key, value));
  return note_added(key.size() + value.value_or("").size());
}

Result<void> PendingWrite::add_to(std::uint32_t partition, std::string_view key,
                                  std::optional<std::string_view> value) {
  COBBLE_TRY(block_.add_to(partition, key, value));
  return note_added(key.size() + value.value_or("").size());
}

Result<void> PendingWrite::note_added(std::size_t bytes) {
  constexpr std::size_t bytes_a_block = 4 * mebibyte;
  block_bytes_ += bytes;
  if (block_bytes_ < bytes_a_block) {
    return {};
  }
  block_bytes_ = 0;
  return publisher_.append(block_);
}

Result<CommitReceipt> PendingWrite::commit(const StateChange& state) {
  COBBLE_TRY(publisher_.append(block_));
  COBBLE_TRY(publisher_.finish());
  const auto paths =
      built_ | std::views::transform(&ScratchPath::path) | std::ranges::to<std::vector>();
  CommitReceipt receipt;
  COBBLE_TRY(truth_.publish(paths, [&](std::span<const BatchObject> stored) -> Result<void> {
    const auto attempt = [&] { return truth_.catalog.commit_write(table_, plan_, stored, state); };
    Result<CommitReceipt> outcome = attempt();
    // The connection broke during the commit. Its id makes asking again harmless.
    if (!outcome && outcome.error().code == ErrorCode::io && truth_.catalog.is_shared()) {
      if (Result<CommitReceipt> again = attempt()) {
        outcome = std::move(again);
      }
    }
    COBBLE_ASSIGN(receipt, std::move(outcome));
    committed_.assign_range(stored);
    return {};
  }));
  return receipt;
}

}  // namespace cobble

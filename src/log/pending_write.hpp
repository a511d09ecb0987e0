// The records of one commit, on their way through batch files into the catalog.
#pragma once

#include "log/publisher.hpp"
#include "log/truth.hpp"

namespace cobble {

/// Not thread-safe. Its memory is bounded, and unless it is committed it leaves nothing behind.
class PendingWrite {
 public:
  /// The plan's embeddings must be those of the records alone, by the time of the commit.
  PendingWrite(const Truth& truth, std::string table, UploadPlan plan);

  /// As in `RecordBlock`.
  Result<void> add(std::string_view key, std::optional<std::string_view> value);
  Result<void> add_to(std::uint32_t partition, std::string_view key,
                      std::optional<std::string_view> value);
  UploadPlan& plan() { return plan_; }

  /// Call it once.
  Result<CommitReceipt> commit(const StateChange& state = {});
  [[nodiscard]] std::span<const BatchObject> files() const { return committed_; }

 private:
  Result<void> note_added(std::size_t bytes);

  const Truth& truth_;
  std::string table_;
  UploadPlan plan_;
  std::vector<ScratchPath> built_;
  std::vector<BatchObject> committed_;
  Publisher publisher_;
  RecordBlock block_;
  std::size_t block_bytes_ = 0;
};

}  // namespace cobble

// Turns any number of records into batch files, in bounded memory.
#pragma once

#include <cobble/import.hpp>
#include <cobble/limits.hpp>
#include <cobble/upload.hpp>

#include "disk/scratch.hpp"
#include "log/record_block.hpp"

#include <functional>
#include <memory>
#include <string>

namespace cobble {

struct PublisherOptions {
  OnDuplicate on_duplicate = OnDuplicate::last;
  /// Names a record's place in the input, for the error about a duplicate.
  std::function<std::string(Origin)> describe{};
  /// A file is finished once it is this large.
  std::uint64_t file_bytes = 256 * mebibyte;
  /// Memory for the keys of unfinished files.
  std::uint64_t directory_bytes = 48 * mebibyte;
};

/// Takes each finished file, not yet synced. The files of a partition come in the order of their
/// records.
using FileSink = std::function<Result<void>(ScratchPath file)>;

/// Not thread-safe: fill blocks in parallel, then append them in order.
/// After an error, only destroy it. That removes the unfinished files.
class Publisher {
 public:
  Publisher(ScratchSpace scratch, const UploadPlan& plan, FileSink sink,
            PublisherOptions options = {});
  ~Publisher();

  /// Leaves `block` empty, for reuse.
  Result<void> append(RecordBlock& block);
  /// Passes on the remaining files, and finds the duplicates that lie in different files.
  Result<void> finish();

 private:
  class Work;
  std::unique_ptr<Work> work_;
};

}  // namespace cobble

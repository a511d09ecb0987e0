// Turns the sources of an import into batch files.
#pragma once

#include <cobble/import.hpp>
#include <cobble/upload.hpp>

#include "disk/scratch.hpp"
#include "formats/event_builder.hpp"
#include "log/publisher.hpp"
#include "objects/folder.hpp"

#include <functional>

namespace cobble {

class Inputs;

/// Where the files go.
struct ImportTarget {
  ScratchSpace scratch;
  /// If set, it sees the inputs before any is read, and may refuse them or leave some out.
  std::function<Result<void>(Inputs& inputs)> narrow{};
  /// Called once, before any file, when the first records have shown what table they need.
  /// The request names no table.
  std::function<Result<UploadPlan>(UploadRequest request)> begin;
  FileSink take_file;
  /// For files that are already built, in place of `take_file`. It verifies them. It is called from
  /// several threads, with numbers from 0 that give the files' order, and again after a failure.
  std::function<Result<void>(std::uint64_t number, std::uint64_t size, PieceStream& stream)>
      take_stream{};
  /// If set, it is called before `begin` for sources that hold only changes.
  std::function<void()> on_only_changes{};
  /// Without it, events are refused.
  EventBuilder::Arrange arrange{};
};

Error nothing_to_replace_with();
Error only_changes_to_replace_with();

/// Reads every source. The report lacks the version and the token: committing is the caller's job.
Result<ImportReport> build_batch_files(const ImportOptions& options, const ImportTarget& target);

}  // namespace cobble

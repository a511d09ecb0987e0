// Writes the records of batch files again, for versions of a table with other partition counts.
#pragma once

#include "log/publisher.hpp"

namespace cobble {

class Republisher {
 public:
  /// `plan` has only the layouts that lack files.
  Republisher(const ScratchSpace& scratch, const UploadPlan& plan, FileSink sink)
      : files_(scratch.files), block_(plan), publisher_(scratch, plan, std::move(sink)) {}

  /// Of two files with one key, the later wins.
  Result<void> add(const Path& batch_file);
  Result<void> finish() { return publisher_.finish(); }

 private:
  FileSystem& files_;
  RecordBlock block_;
  Publisher publisher_;
};

}  // namespace cobble

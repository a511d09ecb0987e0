// Hands out the files of held snapshots, a piece at a time.
#pragma once

#include "log/truth.hpp"

#include <list>
#include <mutex>

namespace cobble {

/// Thread-safe.
class SnapshotReader {
 public:
  explicit SnapshotReader(Truth truth) : truth_(std::move(truth)) {}

  /// The next piece from `offset`; empty at the end.
  Result<std::string> read(std::string_view snapshot, std::string_view object,
                           std::uint64_t offset);

 private:
  using File = std::shared_ptr<const ReadableFile>;

  Result<File> open(std::string_view object);

  Truth truth_;
  std::mutex mutex_;  // Guards the list.
  /// The few files being read, because getting one may mean a download.
  std::list<std::pair<std::string, File>> open_;
};

}  // namespace cobble

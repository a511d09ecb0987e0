// Finds a key that has different values in different files of one partition, in bounded memory.
#pragma once

#include "batch/record_run.hpp"
#include "disk/scratch.hpp"

#include <functional>
#include <map>
#include <memory>
#include <vector>

namespace cobble {

/// Two records of one key, or a put and a delete, that do not say the same.
bool disagree(const std::optional<StoredValue>& left, const std::optional<StoredValue>& right);

class DuplicateFinder {
 public:
  explicit DuplicateFinder(const ScratchSpace& scratch)
      : files_(scratch.files), path_(scratch.new_path()) {}

  /// Sets aside on disk the keys of one file, which are sorted and distinct.
  Result<void> add(std::uint32_t partition, const RecordRun& records);
  [[nodiscard]] bool knows(std::uint32_t partition) const { return sections_.contains(partition); }

  /// Merges each partition's keys, and returns what `report` makes of the first duplicate.
  using Report = std::function<Error(std::string_view key, Origin earlier, Origin later)>;
  Result<void> check(const Report& report) const;

 private:
  struct Section {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
  };
  class Cursor;

  FileSystem& files_;
  ScratchPath path_;
  std::unique_ptr<WritableFile> file_;
  std::uint64_t size_ = 0;
  std::map<std::uint32_t, std::vector<Section>> sections_;
};

}  // namespace cobble

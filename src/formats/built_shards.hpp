// Finds the attempts of a build among the sources of an import, and chooses one for each shard.
#pragma once

#include "formats/build_manifest.hpp"
#include "formats/storage.hpp"

#include <map>
#include <optional>
#include <vector>

namespace cobble {

/// One complete attempt.
struct BuiltShard {
  Storage* storage = nullptr;
  std::string directory{};  ///< It ends in "/", or is empty.
  BuildManifest manifest{};
};

class BuiltShards {
 public:
  /// Takes note of a file if a build wrote it, and says whether.
  bool note(Storage& storage, const StoredFile& file);
  [[nodiscard]] bool empty() const { return attempts_.empty(); }

  /// In the order of their numbers, with none missing, all of one build. The attempts that were
  /// passed over are noted in `report`.
  Result<std::vector<BuiltShard>> choose(ImportReport& report) const;

 private:
  struct Attempt {
    Storage* storage = nullptr;
    std::optional<StoredFile> manifest;
  };
  std::map<std::string, Attempt> attempts_;  // By directory.
};

}  // namespace cobble

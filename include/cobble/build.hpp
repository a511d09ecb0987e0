// Building batch files with no store, for `Table::import` to commit later (docs/build.md).
#pragma once

#include <cobble/import.hpp>
#include <cobble/result.hpp>

#include <cstdint>
#include <string>

namespace cobble {

inline constexpr std::uint32_t max_shards = 1'000'000;

/// One of `count` workers, numbered from 0.
struct Shard {
  std::uint32_t index = 0;
  std::uint32_t count = 1;
};

struct BuildOptions {
  /// The sources, and the settings of the table. `replace` is for the import, and ignored here.
  ImportOptions input{};
  /// A directory or an s3://bucket/prefix, the same for every worker.
  std::string out{};
  /// A label: the worker reads all of its sources, and no key may be in two shards.
  Shard shard{};
  /// Every worker has the same sources, and reads only its shard's share of their files.
  bool split = false;
};

struct BuildReport {
  ImportReport input{};    ///< Without a version or a token.
  std::string location{};  ///< Of this attempt, below `out`.
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
};

/// Workers need not know of each other, and may be repeated or killed at any time: an attempt
/// counts only once it has succeeded.
Result<BuildReport> build(const BuildOptions& options);

}  // namespace cobble

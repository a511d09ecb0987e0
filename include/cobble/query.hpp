// What a read asks for.
#pragma once

#include <cobble/limits.hpp>

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace cobble {

/// The number of a commit. It rises with each write, across tables and their versions.
enum class WriteToken : std::uint64_t {};

struct ReadOptions {
  /// Mark a key that cannot be read as unavailable, instead of failing the whole read.
  bool partial = false;
  /// How long to wait for the disk or the network.
  std::optional<std::chrono::milliseconds> deadline{};
  /// Show at least this write. A stand-alone store shows every acknowledged write anyway.
  WriteToken after{};
  /// Read this version of the table, while it is kept, instead of the current one.
  std::optional<std::uint64_t> version{};
  /// Off for one-time scans, so that they displace nothing.
  bool fill_cache = true;
  /// Off to get the pages of a `pages` table without their embeddings.
  bool vectors = true;
};

/// Keys of one partition in byte order, from `start` up to but not including `end`.
/// The result stops at `max_keys`, or at the first value that takes it to `max_bytes`.
/// Continue after its last key; only an empty result means the end.
struct KeyRange {
  std::uint32_t partition = 0;
  std::string_view start{};
  std::string_view end{};  ///< Empty for no bound.
  std::uint32_t max_keys = max_keys_per_read;
  std::uint64_t max_bytes = 8 * mebibyte;
};

/// Its views need to live only until the call that takes it returns, even if a callback follows.
struct Query {
  std::string_view table{};
  std::span<const std::string_view> keys{};
  std::optional<KeyRange> range{};  ///< In place of `keys`.
  ReadOptions options{};
  /// If not empty, an operation that the table's type evaluates next to the data; its results take
  /// the place of the values.
  std::string_view operation{};
  /// Set by a router: the version to read. A node answers such a query from its own replica, and
  /// never passes it on.
  std::uint64_t version_id = 0;
};

}  // namespace cobble

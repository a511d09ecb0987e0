// Reports on tables and on the store.
#pragma once

#include <cobble/table_options.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cobble {

struct TableInfo {
  std::string name{};
  TableOptions options{};
  std::uint64_t version = 0;
  std::optional<std::uint64_t> previous_version{};  ///< What a rollback would switch to.
  std::optional<std::uint64_t> next_version{};      ///< Prepared, or being built.
  // Of the current version:
  std::uint64_t keys = 0;
  std::uint64_t live_bytes = 0;  ///< What its keys and values take in batch files.
  std::uint64_t file_bytes = 0;  ///< The same, and what awaits compaction.
  std::uint64_t files = 0;
  std::uint32_t unavailable_partitions = 0;
};

/// One figure, named as Prometheus shows it.
struct Metric {
  enum class Kind : std::uint8_t { counter, gauge };

  std::string name{};
  std::string help{};
  Kind kind = Kind::counter;
  std::uint64_t value = 0;
};

/// One node's copy of a partition.
struct CopyInfo {
  std::string table{};
  std::uint64_t version = 0;
  std::uint32_t partition = 0;
  /// "building", "serving", or "lagging" while it is too far behind to be read.
  std::string state{};
  bool leaving = false;   ///< It goes once its successor has caught up.
  std::uint64_t lag = 0;  ///< Log entries that it has yet to apply.
};

struct NodeInfo {
  std::string name{};
  std::string zone{};
  std::string url{};
  std::string state{};  ///< "up", "draining", "drained" or "down".
  /// How long the oldest write that it has yet to apply has been waiting.
  std::uint64_t lag_ms = 0;
  std::uint64_t file_bytes = 0;
  std::vector<CopyInfo> copies{};
};

struct Status {
  std::string release{};  ///< Of Cobble.
  /// "stand-alone", or in a cluster "node", "router" or "replica".
  std::string role{};
  std::string node{};  ///< This node's name.
  std::string zone{};
  /// Every partition that this process holds can be read.
  bool ready = false;
  std::string io{};  ///< "uring" or "pread".
  bool direct_io = false;
  std::uint64_t cache_capacity_bytes = 0;
  std::uint64_t cache_used_bytes = 0;
  std::vector<TableInfo> tables{};
  std::vector<std::string> problems{};  ///< What is failing now, in words.
  std::vector<Metric> metrics{};
  std::vector<NodeInfo> nodes{};
};

struct VerifyReport {
  std::uint64_t files = 0;
  std::uint64_t records = 0;
  std::uint64_t bytes = 0;
  std::vector<std::string> damage{};  ///< Empty if all is well; at most 1,000 findings.
};

/// The release of this library, such as "0.1.0".
std::string_view release();

}  // namespace cobble

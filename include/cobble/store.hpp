// A store inside the caller's process.
#pragma once

#include <cobble/database.hpp>
#include <cobble/limits.hpp>
#include <cobble/result.hpp>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace cobble {

enum class IoMode : std::uint8_t {
  automatic,  ///< io_uring, or a pool of `pread` threads where that is blocked.
  uring,
  pread,
};

/// How a process takes part in a cluster (docs/cluster.md).
struct ClusterOptions {
  /// Set, the process is a node: it holds a share of every table, once `Store::advertise` has told
  /// the others where to find it. An empty name means the data directory's own, or a new one.
  std::optional<std::string> node{};
  /// As in `ClientOptions`, for reads from nodes.
  std::string token{};
  std::string tls_ca{};
  double hedge_budget = 0.05;
  /// Servers from which to learn the placement while the catalog cannot be reached.
  std::vector<std::string> seeds{};

  // These apply while this node has the background duties, so give every node the same.
  /// How long a node may be down before its partitions are copied to others.
  std::chrono::milliseconds replace_after = std::chrono::minutes(10);
  /// How far a copy may fall behind the partition's best one, and still be read.
  std::chrono::milliseconds max_lag = std::chrono::seconds(10);
  /// How long the log keeps a compacted file, and then the object store its bytes.
  std::chrono::milliseconds grace = std::chrono::minutes(15);
};

struct StoreOptions {
  /// With a `catalog` it may be empty: then all reads go to the cluster's nodes.
  std::filesystem::path data{};
  /// The postgres:// address of a cluster's catalog. Empty for a stand-alone store.
  std::string catalog{};
  /// An s3://bucket/prefix or a directory: a cluster's object store, or where a stand-alone store
  /// keeps a second copy of every batch file. The latter remembers it: later it may be left out,
  /// but not changed.
  std::string objects{};
  /// The tables of a cluster that `data` keeps a whole replica of. Empty for all.
  std::vector<std::string> tables{};
  /// Reads prefer this zone's nodes, and a node lies in it.
  std::string zone{};
  /// Memory for cached values. It is taken from the system as it fills.
  std::uint64_t cache_bytes = gibibyte;
  IoMode io = IoMode::automatic;
  /// Off, a directory that holds no store is an error.
  bool create = true;
  /// The most bytes of values that one read may return.
  std::uint64_t max_read_bytes = 256 * mebibyte;
  /// How long a replaced version of a table is kept for a rollback.
  std::chrono::seconds keep_previous = std::chrono::hours(24);
  ClusterOptions cluster{};
  /// The postgres:// address of Pillar's database. Empty to keep it beside the catalog.
  std::string pillar_state{};
};

/// It runs threads of its own, but installs no signal handler or allocator, prints nothing and
/// never exits.
class Store : public Database {
 public:
  /// Returns once every acknowledged write can be read; a node of a cluster catches up later.
  /// One process owns a directory at a time.
  static Result<Store> open(const StoreOptions& options);

  /// Fills a new store, or one with no tables, from a backup: whole, or not at all.
  static Result<BackupReport> restore(const RestoreOptions& from, const StoreOptions& into);

  /// For a node: joins the cluster, whose routers will find it at this http:// or https:// URL.
  Result<void> advertise(std::string_view url) const;

 private:
  friend struct StoreAccess;
  explicit Store(std::shared_ptr<Backend> backend) : Database(std::move(backend)) {}
};

}  // namespace cobble

// A data directory, owned by this process.
#pragma once

#include <cobble/store.hpp>

#include "catalog/roster.hpp"
#include "disk/file_system.hpp"

namespace cobble {

inline constexpr std::string_view catalog_file_name = "catalog.sqlite";

class DataDirectory {
 public:
  /// Locks it, and refuses one of another kind than `options` asks for.
  static Result<DataDirectory> open(const StoreOptions& options, FileSystem& files);

  /// Call it once the directory is known as ours: after its catalog or its identity is there.
  Result<void> clear_scratch() const;
  [[nodiscard]] Path scratch() const { return path / "scratch"; }

  // For a member of a cluster.

  /// Makes one up at first. A `name` that is not empty must be the one that it had before.
  Result<NodeIdentity> identity(std::string_view name) const;
  /// Nothing if there is none, or it is damaged.
  [[nodiscard]] std::optional<ClusterView> saved_view() const;
  Result<void> save_view(const ClusterView& view) const;

  FileSystem* files = nullptr;
  Path path;
  std::unique_ptr<FileLock> lock;
  bool direct_io = false;
};

}  // namespace cobble

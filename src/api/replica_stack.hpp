// A replica, with all that reads it, feeds it and keeps it tidy.
#pragma once

#include "api/data_directory.hpp"
#include "log/maintenance.hpp"
#include "replica/replica_reader.hpp"

namespace cobble {

struct ReplicaStack {
  /// `truth.scratch` lies in `data`. `leases` is null unless it is a node of a cluster.
  static Result<std::unique_ptr<ReplicaStack>> open(const StoreOptions& options,
                                                    const DataDirectory& data, const Truth& truth,
                                                    CompactionLimits limits, Leases* leases);
  ReplicaStack(const StoreOptions& options, std::unique_ptr<Replica> opened,
               std::unique_ptr<DiskReader> disk, const Truth& truth, CompactionLimits limits,
               Leases* leases);

  /// Has `maintenance` do its work in the background.
  void start_tidying();
  /// Adds the replica's figures and problems.
  void describe(Status& status);
  Result<VerifyReport> verify();

  std::uint64_t cache_bytes;
  std::unique_ptr<Replica> replica;
  ReplicaReader reader;
  Pacer pacer;
  Parts parts;
  Follower follower;
  Compactor compactor;
  Maintenance maintenance;
  Ticker tidying;  // Last, so that it ends first.
};

}  // namespace cobble

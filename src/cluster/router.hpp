// Reads from a cluster: splits a query among the copies of its partitions, fails over, and hedges.
// `cobble route`, every node and `Client` all use it.
#pragma once

#include <cobble/status.hpp>

#include "base/counter.hpp"
#include "cluster/lookout.hpp"

namespace cobble {

/// A replica in this process, which is asked before any node.
struct Neighbour {
  Reader& reader;
  std::optional<std::string> node;  ///< The name under which the map knows it, if any.
  /// Whether it can serve these partitions now.
  std::function<bool(VersionId, std::span<const std::uint32_t>)> serves;
};

struct RouterOptions {
  std::string zone{};
  double hedge_budget = 0;
  std::uint64_t max_read_bytes = UINT64_MAX;
};

/// What all of a router's reads share.
struct Routing {
  Lookout& lookout;
  const RouterOptions options;
  const std::optional<Neighbour> neighbour;
  HedgeBudget budget{options.hedge_budget};
  HedgeDelays delays{};
  std::atomic<std::uint64_t> lots = 0;
  std::atomic<std::size_t> under_way = 0;

  Counter reads{};
  Counter requests{};
  Counter hedges{};
  Counter hedges_won{};
  Counter failovers{};
  Counter probes{};
  Counter shed{};
  Counter zone_bytes{};
  Counter cross_zone_bytes{};
};

Result<void> check_hedge_budget(double ratio);

/// Destruction first finishes the reads under way.
class Router final : public Reader {
 public:
  Router(Lookout& lookout, RouterOptions options, std::optional<Neighbour> neighbour = {});

  void read(const Query& query, ReadCallback done) override;
  Result<Values> read(const Query& query) override;

  [[nodiscard]] std::vector<Metric> metrics() const;

 private:
  Result<void> admit();
  CallLoop& next_loop() { return loops_[turns_++ % loops_.size()]; }
  std::optional<Values> read_in_process(const Query& query);

  Routing routing_;
  std::atomic<std::size_t> turns_ = 0;
  std::vector<CallLoop> loops_;
};

}  // namespace cobble

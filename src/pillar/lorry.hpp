// Delivers the queue to tables and feeds. It keeps nothing: its cursors are rows of the catalog,
// which move by compare-and-set in the transaction that registers a batch.
#pragma once

#include "log/host.hpp"
#include "pillar/queue.hpp"

#include <mutex>

namespace cobble::pillar {

/// Thread-safe.
class Lorry {
 public:
  Lorry(Host& host, Sql& database) : host_(host), database_(database) {}

  /// Makes the table if there is none. Returns its settings.
  Result<TableOptions> ensure_table(const std::string& table);
  /// One batch for each destination that is due. Returns whether any has more that is due.
  Result<bool> step(const DeliveryOptions& options, DeliveryReport& report);
  Result<DeliveryReport> rebuild(std::string_view table);

 private:
  /// A destination, with its rows of the catalog.
  struct Route;
  class Claim;

  Result<bool> serve(const Destination& destination, const DeliveryOptions& options,
                     DeliveryReport& report);
  Result<Route> route_to(const Destination& destination);
  Result<void> adopt(const Route& route);
  Result<bool> mend(Route& route);
  Result<void> send_batch(Route& route, std::uint64_t bytes, DeliveryReport& report);
  Result<void> commit_to_table(const Route& route, const Shipment& shipment,
                               const StateChange& cursors);
  Result<void> append_to_feed(Route& route, std::string_view lines, StateChange change);
  Result<void> republish(Route& route, const std::stop_token& stop, DeliveryReport& report);
  Result<void> refill_table(const Route& route, const std::stop_token& stop,
                            DeliveryReport& report);
  /// All members, a few megabytes at a time.
  Result<void> each_shipment(const Route& route, const std::stop_token& stop,
                             DeliveryReport& report,
                             const std::function<Result<void>(const Shipment&)>& take);
  Result<void> account_for(const Shipment& shipment, DeliveryReport& report);

  Host& host_;
  Sql& database_;
  std::mutex mutex_;  // Guards the set.
  std::set<std::string> claimed_;
};

}  // namespace cobble::pillar

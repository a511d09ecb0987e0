// What every connection of every protocol shares.
#pragma once

#include <cobble/database.hpp>

#include "net/memory_budget.hpp"
#include "net/metrics.hpp"
#include "net/tls.hpp"
#include "net/workers.hpp"
#include "server.hpp"

#include <atomic>
#include <cstdint>
#include <stop_token>

namespace cobble::server {

struct Services {
  /// With `threads` and `max_connections` as they apply.
  const ServerOptions options;
  const Database database;
  std::shared_ptr<const TlsIdentity> tls{};  ///< Null if TLS is off.
  RequestMetrics metrics{options.threads};
  MemoryBudget request_memory{"requests", options.request_memory_bytes};
  MemoryBudget reply_memory{"replies", options.reply_memory_bytes};
  std::atomic<std::uint64_t> connections = 0;
  std::atomic<std::uint64_t> refused_connections = 0;
  std::stop_source stopping{};  ///< Asks long work to end, so that a stop need not wait for it.
  Workers workers{};
};

}  // namespace cobble::server

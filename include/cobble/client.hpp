// A store across the network.
#pragma once

#include <cobble/database.hpp>
#include <cobble/result.hpp>

#include <chrono>
#include <string>

namespace cobble {

struct ClientOptions {
  std::string url = "http://127.0.0.1:7070";
  /// The caller's zone, whose replicas a cluster prefers. A single server ignores it.
  std::string zone{};
  std::string token{};
  std::chrono::milliseconds connect_timeout = std::chrono::seconds(5);
  /// How long the server may stay silent during a read or a report. A write may be held back, and
  /// gets ten times as long; `verify`, `compact_table` and an import's commit have no limit.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  /// A PEM file of the authorities that https:// servers must be signed by. Empty for the system's.
  std::string tls_ca{};
  /// Off, reads from a cluster go through `url`, for a caller that cannot reach its nodes.
  bool route = true;
  /// Hedges for each request that succeeds, at most. 0 turns hedging off.
  double hedge_budget = 0.05;
};

class Client : public Database {
 public:
  /// Fails unless a server answers. Later calls reconnect as they need to.
  static Result<Client> connect(const ClientOptions& options);

 private:
  using Database::Database;
};

}  // namespace cobble

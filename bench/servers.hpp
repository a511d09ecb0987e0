// Cobble and its peers as servers on loopback, each confined to the contest's server core.
#pragma once

#include <cobble/client.hpp>

#include "contest.hpp"
#include "process.hpp"

#include <memory>
#include <string>
#include <vector>

namespace cobble::bench {

/// Enough for everyone to hold the dataset, whatever they add to a record.
std::uint64_t ample_memory(const Dataset& dataset);

class CobbleServer {
 public:
  CobbleServer(const Contest& contest, std::uint64_t cache_bytes,
               const std::vector<std::string>& more_options = {},
               const std::string& folder = "cobble");

  [[nodiscard]] Process& process() { return *process_; }
  [[nodiscard]] Endpoint endpoint(Protocol protocol) const;
  [[nodiscard]] Client connect_client() const;
  /// Pipes the dataset through `cobble import`, and returns that program's peak resident bytes.
  std::uint64_t import(const Dataset& dataset, Layout layout = Layout::records) const;

 private:
  const Contest& contest_;
  std::unique_ptr<Process> process_;
  std::string http_address_;
  std::string redis_address_;
};

enum class Peer : std::uint8_t { valkey, redis, kvrocks };

struct PeerServer {
  std::string name;  ///< With its version.
  std::unique_ptr<Process> process;
  Endpoint endpoint;
};

/// Leaves one level and empty memtables, so that no round meets a compaction.
void compact_kvrocks(const PeerServer& server);

/// Starts those that are installed, with `memory_bytes` each, and fills them.
std::vector<PeerServer> start_peers(const Contest& contest, const std::vector<Peer>& peers,
                                    const Dataset& dataset, std::uint64_t memory_bytes);

}  // namespace cobble::bench

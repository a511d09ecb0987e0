// The load generator for servers: one thread, several connections.
#pragma once

#include "connection.hpp"
#include "sample.hpp"
#include "workload.hpp"

#include <poll.h>
#include <sys/types.h>

#include <optional>
#include <vector>

namespace cobble::bench {

struct Traffic {
  unsigned connections = 4;
  /// Open loop: batches fall due at this many a second, whatever the server does, and latency
  /// counts from then. Without it, each connection asks again as soon as it is answered.
  std::optional<double> rate{};
};

/// Its connections last from round to round, so that their buffers stay grown.
class NetworkLoad {
 public:
  /// Reports what the process `server` consumes, if there is one. The dialogue is by default
  /// `batch_reads`.
  NetworkLoad(Endpoint endpoint, const Workload& workload, Traffic traffic,
              std::optional<pid_t> server, Dialogue dialogue = {});

  Sample run(const Round& round);

 private:
  struct Lane {
    Connection connection;
    Batch batch{};  // Empty while it is idle.
    Clock::time_point due{};
    std::size_t request_bytes = 0;
  };

  Sample drive(const Round& round);
  void send(Lane& lane, BatchSource& source, Clock::time_point due);
  void wait(std::optional<Clock::time_point> until);
  /// True if the reply is now whole.
  bool receive(Lane& lane, Check check, Sample& sample) const;

  Endpoint endpoint_;
  const Workload& workload_;
  Traffic traffic_;
  std::optional<pid_t> server_;
  std::vector<Lane> lanes_;
  std::vector<pollfd> watched_;  // One for each lane.
  std::string request_;
  Dialogue dialogue_;
};

}  // namespace cobble::bench

// Listeners, and the threads among which they share out their connections.
#pragma once

#include <cobble/result.hpp>

#include "net/connection.hpp"
#include "net/event_loop.hpp"
#include "net/services.hpp"

#include <memory>
#include <string>
#include <vector>

namespace cobble::server {

class Network {
 public:
  /// From here on, SIGINT and SIGTERM are noted for `run`.
  explicit Network(Services& services);
  ~Network();

  /// Returns the address as bound. `make_session` must outlive this object.
  Result<std::string> listen(const Endpoint& endpoint, const SessionFactory& make_session);
  /// Serves until a signal, then until the requests under way are answered.
  void run();

 private:
  class Thread;

  void accept(int descriptor, const SessionFactory& make_session);

  Services& services_;
  EventLoop control_;
  std::vector<std::unique_ptr<Thread>> threads_;
};

}  // namespace cobble::server

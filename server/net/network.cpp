#include "net/network.hpp"

#include <fmt/format.h>

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <list>
#include <thread>

namespace cobble::server {
namespace {

/// One look at all connections takes the place of a timer for each request.
constexpr std::chrono::milliseconds check_period(200);
/// Connections past the limit that are told so. Any more are just closed.
constexpr std::uint64_t max_refusals = 64;

/// From Linux 6.12, a thread with a shorter time slice takes the core as it wakes, where otherwise
/// it would wait some milliseconds behind bulk work. Its share of the time stays the same.
void shorten_time_slice() {
  struct {  // The kernel's sched_attr, which glibc declares only from 2.41.
    std::uint32_t size, policy;
    std::uint64_t flags;
    std::int32_t nice;
    std::uint32_t priority;
    std::uint64_t slice_ns, deadline, period;
  } settings{};
  if (::syscall(SYS_sched_getattr, 0, &settings, sizeof settings, 0) == 0) {
    settings.slice_ns = 300'000;
    ::syscall(SYS_sched_setattr, 0, &settings, 0);
  }
}

}  // namespace

/// Its public functions are for the thread that listens.
class Network::Thread {
 public:
  Thread(Services& services, unsigned index)
      : home_{.services = services, .loop = loop_, .index = index, .request_check = [this] {
                loop_.post([this] { check(); });
              }} {
    loop_.repeat(check_period, [this] { check(); });
    thread_ = std::jthread([this] {
      ::pthread_setname_np(::pthread_self(), "cobble-net");
      shorten_time_slice();
      loop_.run();
    });
  }
  ~Thread() { begin_stop(); }

  [[nodiscard]] std::size_t load() const { return load_; }

  void add(int descriptor, const SessionFactory& make_session, bool over_limit) {
    ++load_;
    ++home_.services.connections;
    loop_.post([=, this, &make_session] { open(descriptor, make_session, over_limit); });
  }

  void begin_stop() {
    if (!std::exchange(told_to_stop_, true)) {
      loop_.post([this] {
        home_.stopping = true;
        stop_deadline_ = now() + home_.services.options.stop_timeout;
        check();
      });
    }
  }

 private:
  using Connections = std::list<std::unique_ptr<Connection>>;

  void open(int descriptor, const SessionFactory& make_session, bool over_limit) {
    const auto place = connections_.emplace(connections_.end());
    try {
      auto socket = loop_.adopt(descriptor);
      const auto& tls = home_.services.tls;
      if (auto stream = socket && tls ? tls->secure(std::move(socket), loop_) : std::move(socket)) {
        *place = std::make_unique<Connection>(home_, std::move(stream), make_session,
                                              [this, place] { remove(place); });
      }
    } catch (const std::bad_alloc&) {
      ++home_.services.refused_connections;
    }
    if (!*place) {
      remove(place);
    } else if (over_limit) {
      (*place)->refuse(
          {ErrorCode::overloaded, fmt::format("too many connections; the limit is {}",
                                              home_.services.options.max_connections)});
    } else {
      (*place)->start();
    }
  }

  void remove(Connections::iterator place) {
    connections_.erase(place);
    --load_;
    --home_.services.connections;
    end_if_done();
  }

  void check() {
    const Instant moment = now();
    for (const auto& connection : connections_) {
      if (moment >= stop_deadline_) {
        connection->close();
      } else {
        connection->check(moment);
      }
    }
    end_if_done();
  }

  void end_if_done() {
    if (home_.stopping && connections_.empty()) {
      loop_.stop();
    }
  }

  EventLoop loop_;
  Home home_;
  Connections connections_;
  Instant stop_deadline_ = Instant::max();
  std::atomic<std::size_t> load_ = 0;
  bool told_to_stop_ = false;
  std::jthread thread_;  // Last, so that it is joined before the rest is destroyed.
};

Network::Network(Services& services) : services_(services) {
  control_.on_stop_signal([this] {
    control_.stop_listening();
    control_.stop();
  });
  for (unsigned index = 0; index < services.options.threads; ++index) {
    threads_.push_back(std::make_unique<Thread>(services, index));
  }
}

Network::~Network() = default;

Result<std::string> Network::listen(const Endpoint& endpoint, const SessionFactory& make_session) {
  return control_.listen(
      endpoint, [this, &make_session](int descriptor) { accept(descriptor, make_session); });
}

void Network::accept(int descriptor, const SessionFactory& make_session) {
  const std::uint64_t open = services_.connections;
  const bool over_limit = open >= services_.options.max_connections;
  services_.refused_connections += over_limit ? 1 : 0;
  if (open >= services_.options.max_connections + max_refusals) {
    ::close(descriptor);
    return;
  }
  (*std::ranges::min_element(threads_, {}, &Thread::load))
      ->add(descriptor, make_session, over_limit);
}

void Network::run() {
  control_.run();
  services_.stopping.request_stop();
  for (const auto& thread : threads_) {
    thread->begin_stop();
  }
  threads_.clear();
}

}  // namespace cobble::server

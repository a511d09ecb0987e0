// A cluster of real processes on loopback, each node behind a relay that can hold its requests
// back.
#pragma once

#include "contest.hpp"
#include "process.hpp"

#include <cobble/client.hpp>
#include <cobble/store.hpp>

#include <atomic>
#include <deque>
#include <memory>
#include <thread>

namespace cobble::bench {

/// PostgreSQL with its default, durable settings, and memory to hold a benchmark's data.
class PostgresServer {
 public:
  /// Null, after saying so, if it is not installed.
  static std::unique_ptr<PostgresServer> start(const Contest& contest);
  explicit PostgresServer(const Contest& contest);
  PostgresServer(const PostgresServer&) = delete;
  PostgresServer& operator=(const PostgresServer&) = delete;
  ~PostgresServer();

  [[nodiscard]] const std::string& url() const { return url_; }

 private:
  Scratch directory_;
  std::string url_;
  std::unique_ptr<Process> process_;
};

/// Passes connections on to an address, on two threads each.
class Relay {
 public:
  explicit Relay(std::string target);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

  [[nodiscard]] const std::string& address() const { return address_; }
  /// Holds back this `share` of the reads, drawn at random.
  void delay(double share, std::chrono::microseconds time);
  [[nodiscard]] std::uint64_t reads() const { return reads_; }

 private:
  void serve(const Descriptor& client);

  std::string target_;
  std::string address_;
  Descriptor listener_;
  std::atomic<double> share_ = 0;
  std::atomic<std::chrono::microseconds> time_{};
  std::atomic<std::uint64_t> reads_ = 0;
  std::deque<std::pair<Descriptor, std::jthread>> connections_;
  std::jthread acceptor_;
};

class ClusterRig {
 public:
  struct Node {
    std::string address;
    std::vector<std::string> command;
    std::unique_ptr<Relay> relay;
    std::unique_ptr<Process> process;
  };
  enum class Relays : std::uint8_t { none, each };

  /// Node i lies in zone i % 3: "a", "b" or "c".
  ClusterRig(const Contest& contest, const PostgresServer& postgres, unsigned node_count,
             Relays relays);

  void start(Node& node);
  /// In zone "a". Returns its address.
  std::string start_router();
  [[nodiscard]] Store router_in_process(std::string zone) const;
  /// It routes from zone "a", unless the options say otherwise.
  [[nodiscard]] Client client(ClientOptions options = {.zone = "a"}) const;
  /// Until every node is up and every copy has applied all.
  void settle() const;

  std::deque<Node> nodes;

 private:
  std::unique_ptr<Process> launch(const std::vector<std::string>& command);

  const Contest& contest_;
  Scratch scratch_;
  std::vector<std::string> store_;
  std::unique_ptr<Process> router_;
  unsigned launched_ = 0;
};

std::uint64_t metric(const Database& database, std::string_view name);

}  // namespace cobble::bench

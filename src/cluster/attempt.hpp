// One request of a routed read, to a node or to the replica in this process.
#pragma once

#include "cluster/router.hpp"

namespace cobble {

/// It keeps the router's statistics. Not thread-safe.
class Attempt {
 public:
  /// To a node.
  Attempt(Routing& routing, const Query& query, std::shared_ptr<Peer> peer, bool crosses_zones);
  /// To the neighbour, which calls `wake` if it answers later.
  Attempt(Routing& routing, const Query& query, std::function<void()> wake);
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  /// A node that has not answered by then counts as failing.
  ~Attempt();

  /// Its descriptor is -1 if there is none.
  [[nodiscard]] pollfd interest() const;
  [[nodiscard]] Instant expiry() const { return call_ ? call_->expiry() : Instant::max(); }
  /// Gives the outcome once.
  std::optional<Result<Values>> advance(short events);

  /// When a hedge is due, unless something arrives.
  [[nodiscard]] Instant slow_at() const { return progressed_at() + delay_; }
  /// When it is to be given up for lost, even if its node answers others.
  [[nodiscard]] Instant hung_at() const;
  /// The same or sooner: when its node will have answered nothing for long.
  [[nodiscard]] Instant silent_at(Instant now) const;

 private:
  struct Mailbox {
    std::mutex mutex;  // Guards all.
    std::optional<Result<Values>> outcome;
    std::function<void()> wake;
  };

  [[nodiscard]] Instant progressed_at() const { return call_ ? call_->progressed_at() : began_; }
  void account_for(const Result<Values>& outcome, bool answered);

  Routing& routing_;
  std::optional<std::size_t> keys_;
  Instant began_ = std::chrono::steady_clock::now();
  Latency delay_ = routing_.delays.delay(keys_.value_or(0));
  bool crosses_zones_ = false;
  std::shared_ptr<Peer> peer_;  // Null for the neighbour, and once it has ended.
  std::unique_ptr<HttpCall> call_;
  std::shared_ptr<Mailbox> mailbox_;
};

}  // namespace cobble

// A thread that carries many HTTP calls at once.
#pragma once

#include "cluster/http_call.hpp"

#include <deque>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace cobble {

/// Work that waits for sockets and times, in steps that never block.
class Activity {
 public:
  virtual ~Activity() = default;

  virtual void add_interests(std::vector<pollfd>& interests) const = 0;
  [[nodiscard]] virtual Instant expiry() const = 0;
  /// `events` are its interests after a poll, or none before its first.
  virtual void advance(std::span<const pollfd> events) = 0;
  [[nodiscard]] virtual bool finished() const = 0;
  /// It will not be carried after all.
  virtual void refuse(const Error& error) = 0;
};

/// Thread-safe, and no call blocks. Destruction first finishes the activities under way.
class CallLoop {
 public:
  CallLoop();
  CallLoop(const CallLoop&) = delete;
  CallLoop& operator=(const CallLoop&) = delete;
  ~CallLoop();

  /// Takes one that has not begun, and may wait its turn.
  void submit(std::unique_ptr<Activity> activity);
  /// Takes one that is under way.
  void adopt(std::unique_ptr<Activity> activity);
  /// Has every activity advanced. The result may outlive the loop.
  [[nodiscard]] std::function<void()> waker() const;

 private:
  using Activities = std::vector<std::unique_ptr<Activity>>;

  void enqueue(std::deque<std::unique_ptr<Activity>>& queue, std::unique_ptr<Activity> activity);
  Result<void> prepare_to_take_one();
  void run(const std::stop_token& stop);
  Instant take_on(Activities& active);
  void wait_and_advance(Activities& active, Instant until);

  const std::shared_ptr<const Descriptor> wake_;  // An eventfd.
  std::mutex mutex_;                              // Guards the queues, and the start of the thread.
  std::deque<std::unique_ptr<Activity>> waiting_;
  std::deque<std::unique_ptr<Activity>> adopted_;
  std::jthread thread_;
};

}  // namespace cobble

// The library's own threads.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace cobble {

/// The cores that this process may run on.
unsigned available_cores();

/// Starts a thread that takes no signals, since those are the host program's. `name` has at most
/// 15 characters.
std::jthread start_thread(const char* name, std::move_only_function<void(std::stop_token)> body);

using Task = std::move_only_function<void()>;

/// Runs tasks in order of arrival, starting threads as they are needed. Callers bound the queue.
/// Destruction first runs what is queued.
class ThreadPool {
 public:
  ThreadPool(const char* name, unsigned max_threads) : name_(name), max_threads_(max_threads) {}
  ~ThreadPool();

  /// If it throws, `task` is left unchanged.
  void post(Task&& task);

 private:
  void run();

  const char* name_;
  unsigned max_threads_;
  std::mutex mutex_;  // Guards all below.
  std::condition_variable wake_;
  std::deque<Task> tasks_;
  std::size_t idle_ = 0;
  bool closing_ = false;
  std::vector<std::jthread> threads_;
};

/// Repeats a duty on a thread of its own. Destruction waits for the round under way.
class Ticker {
 public:
  /// Returns how long to rest.
  using Round = std::move_only_function<std::chrono::milliseconds()>;

  /// Call it once. The first round comes after `rest`.
  void start(const char* name, Round round, std::chrono::milliseconds rest = {});
  /// Cuts short this rest, or else the next.
  void wake();
  void stop() { thread_ = {}; }

 private:
  std::mutex mutex_;  // Guards the flag.
  std::condition_variable_any woken_;
  bool due_ = false;
  std::jthread thread_;
};

/// Runs short tasks at their times. Destruction drops those that are not yet due.
class Timer {
 public:
  using Instant = std::chrono::steady_clock::time_point;
  using Ticket = std::pair<Instant, std::uint64_t>;

  Ticket schedule(Instant when, Task task);
  /// The task may be running, or have run.
  void cancel(const Ticket& ticket);

 private:
  void run(const std::stop_token& stop);

  std::mutex mutex_;  // Guards all below.
  std::condition_variable_any wake_;
  std::map<Ticket, Task> tasks_;
  std::uint64_t issued_ = 0;
  std::jthread thread_;  // Started by the first task.
};

}  // namespace cobble

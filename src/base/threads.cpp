#include "base/threads.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <csignal>

namespace cobble {
namespace {

/// A new thread inherits the signal mask of the one that starts it.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    ::sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGPROF}) {
      ::sigdelset(&all, fault);  // The host's crash reporter and profiler need these.
    }
    ::pthread_sigmask(SIG_BLOCK, &all, &previous_);
  }
  ~SignalsBlocked() { ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

 private:
  sigset_t previous_{};
};

}  // namespace

unsigned available_cores() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    return CPU_COUNT(&allowed);
  }
  return std::max(1U, std::thread::hardware_concurrency());
}

std::jthread start_thread(const char* name, std::move_only_function<void(std::stop_token)> body) {
  const SignalsBlocked blocked;
  return std::jthread([name, body = std::move(body)](std::stop_token stop) mutable {
    ::pthread_setname_np(::pthread_self(), name);
    body(std::move(stop));
  });
}

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  threads_.clear();
}

void ThreadPool::post(Task&& task) {
  const std::lock_guard lock(mutex_);
  // First, so that if no thread can be started, the task is not left in the queue.
  if (tasks_.size() >= idle_ && !closing_ && threads_.size() < max_threads_) {
    threads_.push_back(start_thread(name_, [this](std::stop_token) { run(); }));
  }
  tasks_.push_back(std::move(task));
  wake_.notify_one();  // Under the lock: once the task has run, the pool may be destroyed.
}

void ThreadPool::run() {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    wake_.wait(lock, [this] { return closing_ || !tasks_.empty(); });
    --idle_;
    if (tasks_.empty()) {
      return;
    }
    Task task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
    task = nullptr;
    lock.lock();
  }
}

void Ticker::start(const char* name, Round round, std::chrono::milliseconds rest) {
  thread_ =
      start_thread(name, [this, round = std::move(round), rest](std::stop_token stop) mutable {
        while (true) {
          std::unique_lock lock(mutex_);
          woken_.wait_for(lock, stop, rest, [this] { return due_; });
          due_ = false;
          lock.unlock();
          if (stop.stop_requested()) {
            return;
          }
          try {
            rest = round();
          } catch (const std::exception&) {  // Memory or threads ran out, which may pass.
            rest = std::chrono::seconds(1);
          }
        }
      });
}

void Ticker::wake() {
  const std::lock_guard lock(mutex_);
  due_ = true;
  woken_.notify_one();
}

Timer::Ticket Timer::schedule(Instant when, Task task) {
  const std::lock_guard lock(mutex_);
  if (!thread_.joinable()) {
    thread_ = start_thread("cobble-timer", [this](std::stop_token stop) { run(stop); });
  }
  const auto added = tasks_.emplace(Ticket(when, ++issued_), std::move(task)).first;
  if (added == tasks_.begin()) {
    wake_.notify_one();
  }
  return added->first;
}

void Timer::cancel(const Ticket& ticket) {
  std::unique_lock lock(mutex_);
  const auto cancelled = tasks_.extract(ticket);
  lock.unlock();  // What the task holds is destroyed outside the lock.
}

void Timer::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [this] { return !tasks_.empty(); }) && !stop.stop_requested()) {
    const Instant next = tasks_.begin()->first.first;
    if (std::chrono::steady_clock::now() < next) {
      wake_.wait_until(lock, stop, next,
                       [&] { return !tasks_.empty() && tasks_.begin()->first.first < next; });
      continue;
    }
    auto due = tasks_.extract(tasks_.begin());
    lock.unlock();
    due.mapped()();
    due = {};
    lock.lock();
  }
}

}  // namespace cobble

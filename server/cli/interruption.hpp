// Lets a long command stop cleanly.
#pragma once

#include <pthread.h>

#include <csignal>
#include <latch>
#include <stop_token>
#include <thread>

namespace cobble::cli {

/// Turns the first SIGINT or SIGTERM into a stop request. A second one ends the process.

class Interruption {
 public:
  Interruption() {
    ::sigemptyset(&signals_);
    ::sigaddset(&signals_, SIGINT);
    ::sigaddset(&signals_, SIGTERM);
    ::pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    watcher_ = std::thread([this] { watch(); });
  }
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption() {
    over_.count_down();
    ::pthread_kill(watcher_.native_handle(), wake_signal);
    watcher_.join();
  }

  [[nodiscard]] std::stop_token token() const { return stop_.get_token(); }

 private:
  /// Harmless wherever it finds the watcher, since by default it is ignored.
  static constexpr int wake_signal = SIGURG;

  void watch() {
    sigset_t awaited = signals_;
    ::sigaddset(&awaited, wake_signal);
    ::pthread_sigmask(SIG_BLOCK, &awaited, nullptr);
    for (int signal = wake_signal; signal == wake_signal;) {
      if (over_.try_wait()) {
        return;
      }
      ::sigwait(&awaited, &signal);
    }
    stop_.request_stop();
    ::pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
    over_.wait();
  }

  sigset_t signals_{};
  std::stop_source stop_;
  std::latch over_{1};
  std::thread watcher_;
};

}  // namespace cobble::cli

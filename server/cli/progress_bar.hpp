// One line on standard error that follows an import. It shows only on a terminal.
#pragma once

#include <cobble/import.hpp>

#include <chrono>

namespace cobble::cli {

class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  /// Erases the line.
  ~ProgressBar();

  void update(const ImportProgress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  bool visible_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point drawn_{};
};

}  // namespace cobble::cli

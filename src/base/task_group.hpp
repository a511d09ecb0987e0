// A few tasks at a time, of which any may fail.
#pragma once

#include <cobble/result.hpp>

#include "base/threads.hpp"

namespace cobble {

using FallibleTask = std::move_only_function<Result<void>()>;

/// Runs `body`, and turns what it throws into an error: memory may run out, and callers' callbacks
/// may throw.
Result<void> without_exceptions(FallibleTask body);

/// Destruction waits for the tasks under way.
class TaskGroup {
 public:
  TaskGroup(const char* thread_name, unsigned width) : width_(width), pool_(thread_name, width) {}

  /// Waits until fewer than `width` are running. After a failure it returns that, and starts none.
  Result<void> start(FallibleTask task);
  /// Waits for all, and returns the first failure.
  Result<void> wait();
  /// Calls `task` with each number below `count`, then waits.
  Result<void> for_each(std::size_t count, const std::function<Result<void>(std::size_t)>& task);

 private:
  unsigned width_;
  std::mutex mutex_;  // Guards the next three.
  std::condition_variable ended_;
  unsigned running_ = 0;
  Result<void> outcome_;
  ThreadPool pool_;  // Last, so that it finishes its tasks while the rest is alive.
};

}  // namespace cobble

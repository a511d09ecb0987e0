#include "base/task_group.hpp"

#include "base/errors.hpp"

namespace cobble {

Result<void> without_exceptions(FallibleTask body) {
  try {
    return body();
  } catch (const std::exception& exception) {
    return fail(ErrorCode::internal, "an unexpected failure: {}", exception.what());
  }
}

Result<void> TaskGroup::start(FallibleTask task) {
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [this] { return running_ < width_; });
  COBBLE_TRY(outcome_);
  pool_.post([this, task = std::move(task)]() mutable {
    // The task's captures are destroyed by the end of this statement, before any waiter is
    // notified.
    Result<void> outcome = without_exceptions(std::move(task));
    const std::lock_guard ending(mutex_);
    if (outcome_) {
      outcome_ = std::move(outcome);
    }
    --running_;
    ended_.notify_all();
  });
  ++running_;
  return {};
}

Result<void> TaskGroup::wait() {
  std::unique_lock lock(mutex_);
  ended_.wait(lock, [this] { return running_ == 0; });
  return outcome_;
}

Result<void> TaskGroup::for_each(std::size_t count,
                                 const std::function<Result<void>(std::size_t)>& task) {
  for (std::size_t index = 0; index < count; ++index) {
    if (!start([task, index] { return task(index); })) {
      break;
    }
  }
  return wait();
}

}  // namespace cobble

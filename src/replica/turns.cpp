#include "replica/turns.hpp"

namespace cobble {

bool Turns::try_take(std::size_t places) {
  const std::lock_guard lock(mutex_);
  if (free_ <= 0) {
    return false;
  }
  free_ -= charge(places);
  return true;
}

void Turns::await(std::size_t places, Task resume) {
  const std::lock_guard lock(mutex_);
  waiters_.push_back({places, std::move(resume)});
  admit_waiters();
}

void Turns::give_back(std::size_t places) {
  const std::lock_guard lock(mutex_);
  free_ += charge(places);
  admit_waiters();
}

void Turns::admit_waiters() {
  for (; free_ > 0 && !waiters_.empty(); waiters_.pop_front()) {
    pool_.post(std::move(waiters_.front().resume));  // First, because it may throw.
    free_ -= charge(waiters_.front().places);
  }
}

}  // namespace cobble

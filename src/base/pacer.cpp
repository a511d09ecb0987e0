#include "base/pacer.hpp"

#include "base/errors.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace cobble {
namespace {

using namespace std::chrono_literals;

constexpr auto memory_of_reads = 100ms;
/// A thread that was away for longer was idle or waiting, not working.
constexpr auto longest_turn = 2ms;
constexpr int share_percent = 60;

}  // namespace

bool Pacer::yielding() {
  const std::lock_guard lock(mutex_);
  const Steady::time_point now = Steady::now();
  const std::uint64_t reads = reads_.value();
  // New reads came at some time since the last look, which may be long ago.
  const bool looked_lately = now - std::exchange(looked_, now) < memory_of_reads;
  if (std::exchange(reads_seen_, reads) != reads && looked_lately) {
    yield_until_ = now + memory_of_reads;
  }
  return now < yield_until_;
}

Result<void> Pacer::pause() {
  if (cancelled_) {
    return fail(ErrorCode::cancelled, "the store is closing");
  }
  thread_local Steady::time_point turn_began;
  if (yielding()) {
    const Steady::time_point now = Steady::now();
    const Steady::duration turn = std::min<Steady::duration>(now - turn_began, longest_turn);
    std::unique_lock lock(mutex_);
    const auto resume = next_turn_ =
        std::max(next_turn_, now - turn) + (turn * 100 / share_percent);
    lock.unlock();
    std::this_thread::sleep_until(resume);
  }
  turn_began = Steady::now();
  return {};
}

}  // namespace cobble

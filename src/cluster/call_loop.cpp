#include "cluster/call_loop.hpp"

#include "base/errors.hpp"
#include "base/threads.hpp"

#include <sys/eventfd.h>

#include <algorithm>
#include <system_error>

namespace cobble {
namespace {

/// Each takes a connection.
constexpr std::size_t max_active_calls = 128;
constexpr std::size_t max_waiting_calls = 16384;

void ring(const Descriptor& bell) { ::eventfd_write(bell.number(), 1); }

}  // namespace

CallLoop::CallLoop()
    : wake_(std::make_shared<const Descriptor>(::eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC))) {}

CallLoop::~CallLoop() {
  if (thread_.joinable()) {
    thread_.request_stop();
    ring(*wake_);
    thread_.join();
  }
}

std::function<void()> CallLoop::waker() const {
  return [bell = wake_] { ring(*bell); };
}

void CallLoop::submit(std::unique_ptr<Activity> activity) {
  enqueue(waiting_, std::move(activity));
}

void CallLoop::adopt(std::unique_ptr<Activity> activity) { enqueue(adopted_, std::move(activity)); }

void CallLoop::enqueue(std::deque<std::unique_ptr<Activity>>& queue,
                       std::unique_ptr<Activity> activity) {
  std::unique_lock lock(mutex_);
  if (const auto prepared = prepare_to_take_one(); !prepared) {
    lock.unlock();
    activity->refuse(prepared.error());
    return;
  }
  queue.push_back(std::move(activity));
  ring(*wake_);  // Under the lock: once the call is done, the loop may be destroyed.
}

Result<void> CallLoop::prepare_to_take_one() {
  if (waiting_.size() >= max_waiting_calls) {
    return fail(ErrorCode::overloaded, "too many reads await a connection; the limit is {}",
                max_waiting_calls);
  }
  if (thread_.joinable()) {
    return {};
  }
  if (!wake_->is_open()) {
    return fail(ErrorCode::overloaded, "cannot make an event descriptor");
  }
  try {
    thread_ = start_thread("cobble-client", [this](std::stop_token stop) { run(stop); });
  } catch (const std::system_error& error) {
    return system_error(error.code().value(), "cannot start a thread");
  }
  return {};
}

void CallLoop::run(const std::stop_token& stop) {
  Activities active;
  while (true) {
    // Read before the queue, so that a call which came before the stop is not left in it.
    const bool stopping = stop.stop_requested();
    const Instant next_turn = take_on(active);
    if (stopping && active.empty() && next_turn == Instant::max()) {
      return;
    }
    wait_and_advance(active, next_turn);
  }
}

/// Returns when it next has to look at those that still wait.
Instant CallLoop::take_on(Activities& active) {
  const std::size_t first_new = active.size();
  const Instant now = std::chrono::steady_clock::now();
  Instant next_turn = Instant::max();
  std::unique_lock lock(mutex_);
  std::ranges::move(adopted_, std::back_inserter(active));
  adopted_.clear();
  for (auto& each : waiting_) {
    // One whose deadline has passed fails at once, without a connection.
    if (active.size() < max_active_calls || each->expiry() <= now) {
      active.push_back(std::move(each));
    } else {
      next_turn = std::min(next_turn, each->expiry());
    }
  }
  std::erase(waiting_, nullptr);
  const bool any_waiting = !waiting_.empty();
  lock.unlock();
  for (const auto& added : std::span(active).subspan(first_new)) {
    added->advance({});
  }
  const bool made_room = std::erase_if(active, std::mem_fn(&Activity::finished)) > 0;
  return made_room && any_waiting ? now : next_turn;
}

void CallLoop::wait_and_advance(Activities& active, Instant until) {
  std::vector<pollfd> interests{{.fd = wake_->number(), .events = POLLIN, .revents = 0}};
  std::vector<std::size_t> starts{interests.size()};
  for (const auto& each : active) {
    each->add_interests(interests);
    starts.push_back(interests.size());
    until = std::min(until, each->expiry());
  }
  poll_until(interests, until);
  if (eventfd_t count = 0; interests.front().revents != 0) {
    ::eventfd_read(wake_->number(), &count);
  }
  for (std::size_t index = 0; index < active.size(); ++index) {
    active[index]->advance(
        std::span(interests).subspan(starts[index], starts[index + 1] - starts[index]));
  }
  std::erase_if(active, std::mem_fn(&Activity::finished));
}

}  // namespace cobble

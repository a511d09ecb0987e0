#include "net/memory_budget.hpp"

#include <fmt/format.h>

namespace cobble::server {
namespace {

/// Long enough for TCP to resend a lost packet.
constexpr std::chrono::milliseconds patience(500);

}  // namespace

Result<void> MemoryBudget::Hold::ask(std::uint64_t bytes) {
  const std::lock_guard lock(budget_.mutex_);
  const Instant stalled_by = now() - patience;
  const std::uint64_t capacity = budget_.capacity_bytes_;
  const bool fits =
      !evicted_ && (budget_.make_room(*this, bytes, capacity / 2, stalled_by) ||
                    (!budget_.is_large(bytes) && budget_.used_bytes_ - bytes_ + bytes <= capacity));
  if (!fits) {
    return budget_.exhausted();
  }
  budget_.set(*this, bytes);
  in_use_ = true;
  return {};
}

void MemoryBudget::Hold::claim(std::uint64_t bytes) {
  const std::lock_guard lock(budget_.mutex_);
  if (evicted_) {
    return;
  }
  const Instant moment = now();
  if (!budget_.make_room(*this, bytes, budget_.capacity_bytes_ / 2, moment - patience)) {
    budget_.make_room(*this, bytes, budget_.capacity_bytes_, moment);
  }
  budget_.set(*this, bytes);
  in_use_ = true;
}

void MemoryBudget::Hold::release() {
  if (std::exchange(in_use_, false)) {  // Most requests never take the lock.
    const std::lock_guard lock(budget_.mutex_);
    budget_.set(*this, 0);
    evicted_ = false;
    not_stalled();
  }
}

Error MemoryBudget::exhausted() const {
  return {ErrorCode::overloaded,
          fmt::format("{} under way fill their share of memory; the limit is {} bytes; retry later",
                      contents_, capacity_bytes_)};
}

bool MemoryBudget::make_room(const Hold& hold, std::uint64_t bytes, std::uint64_t limit,
                             Instant stalled_by) {
  while (used_bytes_ > hold.bytes_ && used_bytes_ - hold.bytes_ + bytes > limit) {
    Hold* victim = nullptr;
    Instant earliest = stalled_by;
    for (Hold* each : holds_) {
      if (const Instant since = each->stalled_since_; each != &hold && since <= earliest) {
        victim = each;
        earliest = since;
      }
    }
    if (victim == nullptr) {
      return false;
    }
    set(*victim, 0);
    victim->evicted_ = true;
    victim->on_evicted_();
    ++evictions_;
  }
  return true;
}

void MemoryBudget::set(Hold& hold, std::uint64_t bytes) {
  if (bytes == 0) {
    std::erase(holds_, &hold);
  } else if (hold.bytes_ == 0) {
    holds_.push_back(&hold);
  }
  used_bytes_ = used_bytes_ - hold.bytes_ + bytes;
  hold.bytes_ = bytes;
}

}  // namespace cobble::server

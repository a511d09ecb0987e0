// Leases, by which one process at a time has a duty. They run on the database's clock.
#pragma once

#include "sql/sql.hpp"

#include <chrono>
#include <optional>
#include <string>

namespace cobble {

/// A lease lasts this long after it was last renewed.
inline constexpr std::chrono::milliseconds lease_time(4000);

/// Proof of a lease. One that is empty stands for a process that needs none.
struct Fence {
  std::string name{};
  std::uint64_t number = 0;
  std::int64_t acquired_at = 0;

  /// In the transaction that does the duty: fails with `locked` if another has taken it over.
  Result<void> check(Transaction& sql) const;
};

/// The leases of one process. Thread-safe.
class Leases {
 public:
  explicit Leases(Sql& sql, std::chrono::milliseconds time = lease_time);

  /// Gives the same fence while this holder has the lease. Fails with `locked` if another has it.
  Result<Fence> acquire(std::string_view name);
  Result<void> release(const Fence& fence);
  /// Of all that it holds. A lease that has run out stays so.
  void renew(Transaction& sql) const;
  Result<void> renew() const;
  Result<void> release_all();

 private:
  Sql& sql_;
  std::chrono::milliseconds time_;
  std::uint64_t holder_;
};

/// Holds a lease for as long as it lives. With no `leases` it needs none.
class Duty {
 public:
  explicit Duty(Leases* leases) : leases_(leases) {}
  Duty(const Duty&) = delete;
  Duty& operator=(const Duty&) = delete;
  ~Duty();

  Result<void> take(std::string_view name);
  [[nodiscard]] const Fence& fence() const { return fence_; }

 private:
  Leases* leases_;
  Fence fence_;
};

}  // namespace cobble

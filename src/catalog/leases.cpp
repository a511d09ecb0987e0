#include "catalog/leases.hpp"

#include "base/errors.hpp"
#include "base/random.hpp"

namespace cobble {
namespace {

Error held_by_another(std::string_view name) {
  return fail(ErrorCode::locked, "another process has the lease for {}", name);
}

}  // namespace

Result<void> Fence::check(Transaction& sql) const {
  if (!name.empty() &&
      sql.value("SELECT fence FROM leases WHERE name = $1", name).number() != number) {
    return held_by_another(name);
  }
  return {};
}

Leases::Leases(Sql& sql, std::chrono::milliseconds time)
    : sql_(sql), time_(time), holder_(random_id()) {}

Result<Fence> Leases::acquire(std::string_view name) {
  using Held = std::optional<Fence>;
  const auto look = [&](Transaction& sql) -> Result<Held> {
    const SqlRows rows = sql.run(
        "SELECT holder, fence, acquired_at FROM leases WHERE name = $1 AND expires_at > now_ms()",
        name);
    if (rows.empty()) {
      return Held();
    }
    if (rows[0][0].number() != holder_) {
      return held_by_another(name);
    }
    return Held({std::string(name), rows[0][1].number(), rows[0][2].number<std::int64_t>()});
  };
  // Looking first spares the writers a wait for each process that asks in vain.
  COBBLE_ASSIGN(Held held, sql_.compute<Held>(Access::read, look));
  if (held) {
    return *held;
  }
  return sql_.compute<Fence>(Access::write, [&](Transaction& sql) -> Result<Fence> {
    COBBLE_ASSIGN(const Held meanwhile, look(sql));
    if (meanwhile) {
      return *meanwhile;
    }
    Fence fence{.name = std::string(name), .number = random_id()};
    sql.run("DELETE FROM leases WHERE name = $1 OR expires_at < now_ms() - 86400000", name);
    fence.acquired_at = sql.value(
                               "INSERT INTO leases VALUES ($1, $2, $3, now_ms(), now_ms() + $4)"
                               " RETURNING acquired_at",
                               name, holder_, fence.number, time_.count())
                            .number<std::int64_t>();
    return fence;
  });
}

Result<void> Leases::release(const Fence& fence) {
  return sql_.transact(Access::concurrent, [&](Transaction& sql) -> Result<void> {
    sql.run("DELETE FROM leases WHERE name = $1 AND fence = $2", fence.name, fence.number);
    return {};
  });
}

void Leases::renew(Transaction& sql) const {
  sql.run(
      "UPDATE leases SET expires_at = now_ms() + $2 WHERE holder = $1 AND expires_at > now_ms()",
      holder_, time_.count());
}

Result<void> Leases::renew() const {
  return sql_.transact(Access::concurrent, [this](Transaction& sql) -> Result<void> {
    renew(sql);
    return {};
  });
}

Result<void> Duty::take(std::string_view name) {
  if (leases_ != nullptr) {
    COBBLE_ASSIGN(fence_, leases_->acquire(name));
  }
  return {};
}

Duty::~Duty() {
  if (!fence_.name.empty()) {
    std::ignore = leases_->release(fence_);  // Failing that, it runs out.
  }
}

Result<void> Leases::release_all() {
  return sql_.transact(Access::concurrent, [this](Transaction& sql) -> Result<void> {
    sql.run("DELETE FROM leases WHERE holder = $1", holder_);
    return {};
  });
}

}  // namespace cobble

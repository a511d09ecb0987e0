// Which objects may be deleted.
#include "base/errors.hpp"
#include "base/random.hpp"
#include "catalog/catalog.hpp"
#include "catalog/steps.hpp"

#include <charconv>

namespace cobble {
namespace {

/// The last hex digits of a name, before its suffix, are the time at which it was made.
constexpr std::size_t time_digits = 12;
constexpr std::string_view suffix = ".batch";

void keep_what_is_named(Transaction& sql) {
  sql.run(
      "DELETE FROM garbage WHERE EXISTS (SELECT 1 FROM files WHERE object = garbage.object)"
      " OR EXISTS (SELECT 1 FROM upload_files WHERE object = garbage.object)"
      " OR EXISTS (SELECT 1 FROM snapshot_objects WHERE object = garbage.object)");
}

}  // namespace

void steps::release_objects(Transaction& sql, std::span<const std::string> objects) {
  for (const std::string& object : objects) {
    sql.run(
        "INSERT INTO garbage VALUES ($1, now_ms()) ON CONFLICT (object)"
        " DO UPDATE SET since = excluded.since",
        object);
  }
}

std::string Catalog::new_object_name() const {
  return fmt::format("{}-{:.20}{:0{}x}{}", store_id_, random_name(), now(), time_digits, suffix);
}

Time Catalog::birth_of(std::string_view object) {
  const std::string_view tail =
      object.substr(object.size() - std::min(object.size(), time_digits + suffix.size()));
  std::int64_t milliseconds = 0;
  std::from_chars(tail.begin(), tail.end(), milliseconds, 16);
  return Time(std::chrono::milliseconds(milliseconds));
}

Result<void> Catalog::close_to_objects_before(Time cutoff, const Fence& fence) {
  return sql_->transact(Access::write, [&](Transaction& sql) {
    sql.run("UPDATE store SET orphans_before = $1 WHERE orphans_before < $1",
            cutoff.time_since_epoch().count());
    return fence.check(sql);
  });
}

Result<void> Catalog::check_not_orphan(Transaction& sql, std::span<const BatchObject> files) const {
  if (!is_shared()) {
    return {};
  }
  const auto cutoff = sql.value("SELECT orphans_before FROM store").number<std::int64_t>();
  for (const BatchObject& file : files) {
    if (birth_of(file.object).time_since_epoch().count() < cutoff) {
      return fail(ErrorCode::unavailable,
                  "object {} is so old that it may have been collected; check this machine's "
                  "clock, and try again",
                  file.object);
    }
  }
  return {};
}

Result<void> Catalog::discard(std::span<const std::string> objects) {
  std::vector<std::string> unlisted;
  COBBLE_TRY(sql_->transact(Access::read, [&](Transaction& sql) -> Result<void> {
    unlisted.clear();
    for (const std::string& object : objects) {
      if (object.starts_with(store_id_) &&
          sql.value("SELECT 1 FROM files WHERE object = $1", object).is_null()) {
        unlisted.push_back(object);
      }
    }
    return {};
  }));
  if (unlisted.empty()) {
    return {};
  }
  COBBLE_TRY(check());  // A damaged catalog must not cost us the data too.
  return sql_->transact(Access::write, [&](Transaction& sql) -> Result<void> {
    steps::release_objects(sql, unlisted);
    return {};
  });
}

Result<std::vector<std::string>> Catalog::garbage(std::size_t limit, const Fence& fence) {
  using Names = std::vector<std::string>;
  return sql_->compute<Names>(Access::write, [&](Transaction& sql) -> Result<Names> {
    COBBLE_TRY(fence.check(sql));
    keep_what_is_named(sql);
    if (!settings_.grace) {
      return sql.texts("SELECT object FROM garbage LIMIT $1", limit);
    }
    return sql.texts("SELECT object FROM garbage WHERE since <= (SELECT now_ms() - $2) LIMIT $1",
                     limit, settings_.grace->count());
  });
}

Result<void> Catalog::forget_garbage(std::span<const std::string> deleted) {
  return sql_->transact(Access::write, [&](Transaction& sql) -> Result<void> {
    for (const std::string& object : deleted) {
      sql.run("DELETE FROM garbage WHERE object = $1", object);
    }
    return {};
  });
}

Result<void> Catalog::forget_commits(Time cutoff) {
  return sql_->transact(Access::write, [&](Transaction& sql) -> Result<void> {
    sql.run("DELETE FROM commits WHERE committed_at < $1", cutoff.time_since_epoch().count());
    return {};
  });
}

}  // namespace cobble

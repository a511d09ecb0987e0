// Writes of events. Those that wait together share a commit, and so their runs.
#pragma once

#include "base/threads.hpp"
#include "events/service.hpp"
#include "log/host.hpp"
#include "log/pending_write.hpp"

#include <list>

namespace cobble::events {

/// The arrangement of a table, as far as it has been asked for, with the rows that it rests on.
struct KnownArrangement {
  Arrangement arrangement{};
  std::optional<std::string> seals{};
  bool has_seals = false;

  /// Reads, or begins, those of the slices that it lacks. Expired ones are left out.
  Result<void> extend(Catalog& catalog, const std::string& table, const EventOptions& options,
                      const std::set<std::int64_t>& slices, std::int64_t now);
};

/// Thread-safe.
class Writer {
 public:
  explicit Writer(Host& host) : host_(host) {}

  /// The events have been checked, and their items are compact.
  Result<WriteToken> write(const std::string& table, std::span<const Event> events);
  /// Fails with `overloaded` if too much is waiting.
  Result<void> buffer(const std::string& table, std::span<const Event> events);
  /// Commits what has been buffered. What fails stays, unless its table is gone.
  Result<void> flush();
  [[nodiscard]] std::uint64_t buffered_bytes() const { return buffered_bytes_; }

 private:
  struct Batch {
    std::string table;
    std::vector<Event> events;
    std::string bytes{};  // What the events of a buffered batch view. No caller waits for one.
    std::optional<Result<WriteToken>> outcome{};
  };
  using Batches = std::list<std::shared_ptr<Batch>>;

  /// Commits all that waits for the table, unless `own` is done first.
  Result<WriteToken> lead(std::unique_lock<std::mutex>& lock, const std::shared_ptr<Batch>& own);
  /// `by_bucket` checks the seal of each bucket: slower, but no other bucket's seal can fail it.
  Result<WriteToken> commit(const std::string& table, std::span<const Event> events,
                            KnownArrangement& known, bool by_bucket);

  Host& host_;
  std::atomic<std::uint64_t> buffered_bytes_ = 0;
  std::mutex mutex_;  // Guards all below, and the batches' outcomes.
  std::condition_variable changed_;
  Batches waiting_;
  std::set<std::string> committing_;
  std::map<std::string, KnownArrangement> known_;
};

/// Commits what `fill` adds to an events table that exists, if the change's conditions hold.
Result<WriteToken> commit_records(Host& host, const std::string& table, const StateChange& change,
                                  const std::function<Result<void>(PendingWrite&)>& fill);

/// The catalog's clock, in microseconds.
std::int64_t now_of(const Host& host);

}  // namespace cobble::events

// Splitting one wide bucket. Each step ends in a commit that also stores the job, by
// compare-and-set, so any process can take over at any point, and an erase or an expiry stops it.
#pragma once

#include "events/asker.hpp"
#include "log/host.hpp"
#include "log/pending_write.hpp"

namespace cobble::events {

/// What was read, in order.
struct Digest {
  std::uint64_t events = 0;
  std::uint64_t bytes = 0;
  std::uint64_t checksum = 0;

  bool operator==(const Digest&) const = default;
  void add(const StoredEvent& event);
};

struct SplitJob {
  /// The numbers are stored.
  enum class State : std::uint8_t { detected, planning, splitting, validating, completed, failed };

  State state = State::detected;
  SplitRoute route{};
  Digest digest{};
  Position planned = beginning();
  std::uint64_t child_target = 0;
  std::vector<std::uint64_t> child_bytes{};
  std::uint32_t children_written = 0;
  std::uint32_t failures = 0;
  std::int64_t retry_at = 0;
  std::string error{};

  [[nodiscard]] std::string to_row() const;
  static Result<SplitJob> from_row(std::string_view text);
  [[nodiscard]] SplitInfo info() const;
  [[nodiscard]] bool is_due(std::int64_t now) const {
    return state != State::completed && (state != State::failed || now >= retry_at);
  }
};

/// Queues the bucket, unless it is queued. `split` is the one that the reader knew of, or 0.
Result<void> queue_split(Catalog& catalog, const std::string& table, const Bucket& bucket,
                         std::uint64_t split);

class Splitter {
 public:
  Splitter(Host& host, const std::string& table, const TableOptions& options, SplitJob job)
      : host_(host),
        table_(table),
        job_(std::move(job)),
        stored_(job_.to_row()),
        asker_(host.reader(), table, options, {.fill_cache = false}) {}

  /// After an error the job is as it was before the step.
  Result<void> step(std::int64_t now, std::uint64_t split_bytes);
  /// Reads the original and the children again. A difference is `corrupt`.
  Result<void> verify();
  [[nodiscard]] const SplitJob& job() const { return job_; }

 private:
  Result<void> seal(std::uint64_t split_bytes);
  Result<void> plan();
  Result<void> write_child();
  Result<void> validate(std::int64_t now);
  Result<void> catch_up();
  Result<void> read_original(Position from,
                             const std::function<Result<bool>(const StoredEvent&)>& visit);
  Result<Digest> digest_of_children();
  Result<void> remove_children(PendingWrite& write, const SplitRoute& route) const;
  Result<void> commit(const std::function<Result<void>(PendingWrite&)>& fill,
                      StateChange change = {});

  Host& host_;
  const std::string& table_;
  SplitJob job_;
  std::string stored_;
  Asker asker_;
};

}  // namespace cobble::events

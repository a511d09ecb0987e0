#include "replica/replica_reader.hpp"

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "types/accumulation.hpp"
#include "types/table_rules.hpp"

#include <algorithm>
#include <future>

namespace cobble {
namespace {

constexpr std::size_t most_reads_under_way = 4096;
/// A place is one value on its way from the disk.
constexpr std::ptrdiff_t places_a_core = 64;
constexpr std::chrono::milliseconds longest_deadline = std::chrono::hours(24);

unsigned threads_that_wait() { return std::clamp(4 * available_cores(), 8U, 128U); }

Result<void> check_query(const Query& query, const Version& version) {
  const TableOptions& options = version.options;
  if (accumulation_of(options) != nullptr && (!query.range || query.operation.empty())) {
    return not_by_key(version.table);
  }
  if (query.range && query.range->partition >= options.partitions) {
    return fail(ErrorCode::invalid_argument, "there is no partition {}; the table has {}",
                query.range->partition, options.partitions);
  }
  for (const std::string_view key : query.keys) {
    COBBLE_TRY(check_key(key, options));
  }
  return {};
}

Result<void> check_covered(const Query& query, const LocalVersion& local) {
  const auto lags = [&](std::uint32_t number) {
    const LocalPartition& partition = local.partitions[number];
    return partition.covered() < query.options.after;
  };
  const auto key_lags = [&](std::string_view key) {
    return lags(partition_of(key, local.version.options.partitions));
  };
  if (query.range ? lags(query.range->partition) : std::ranges::any_of(query.keys, key_lags)) {
    return fail(ErrorCode::lagging, "it has not yet applied write {}",
                static_cast<std::uint64_t>(query.options.after));
  }
  return {};
}

}  // namespace

/// Passes from thread to thread: each advances it as far as it can without waiting.
class ReplicaReader::BackgroundFetch final : public Fetch,
                                             public std::enable_shared_from_this<BackgroundFetch> {
 public:
  BackgroundFetch(ReplicaReader& reader, const Query& query, Start& start, ReadCallback done)
      : Fetch(reader.context_, std::move(start.version), query, std::move(start.answer),
              start.misses),
        reader_(reader),
        done_(std::move(done)) {}
  ~BackgroundFetch() override { end_turn(); }

  void begin(std::optional<std::chrono::milliseconds> deadline) {
    const auto started = std::chrono::steady_clock::now();
    const Next next = advance(Waiting::forbidden);
    if (deadline && next != Next::finish) {
      const auto wait = std::clamp(*deadline, std::chrono::milliseconds(0), longest_deadline);
      deadline_ = reader_.deadlines_.schedule(started + wait,
                                              [self = shared_from_this()] { self->reply(); });
    }
    go(next);
  }

  void on_all_read() override { go(advance(Waiting::forbidden)); }

 private:
  bool take_turn(std::size_t reads) override {
    if (!has_turn_) {
      places_ = reads;
      has_turn_ = reader_.turns_.try_take(places_);
    }
    return has_turn_;
  }

  void end_turn() {
    if (std::exchange(has_turn_, false)) {
      reader_.turns_.give_back(places_);
    }
  }

  void go(Next next) {
    switch (next) {
      case Next::await_turn:
        reader_.turns_.await(places_, [self = shared_from_this()] {
          self->has_turn_ = true;
          self->go(self->advance(Waiting::allowed));
        });
        return;
      case Next::read: reader_.disk_->start(shared_from_this()); return;
      case Next::advance_waiting:
        (has_turn_ ? reader_.admitted_ : reader_.waiters_).post([self = shared_from_this()] {
          self->go(self->advance(Waiting::allowed));
        });
        return;
      case Next::finish: break;
    }
    end_turn();
    if (deadline_) {
      reader_.deadlines_.cancel(*deadline_);
    }
    reply();
  }

  void reply() {
    if (!replied_.exchange(true)) {
      std::exchange(done_, nullptr)(finish());
    }
  }

  ReplicaReader& reader_;
  ReadCallback done_;
  std::optional<Timer::Ticket> deadline_;
  std::size_t places_ = 0;
  bool has_turn_ = false;
  std::atomic<bool> replied_ = false;
};

ReplicaReader::ReplicaReader(Replica& replica, std::unique_ptr<DiskReader> disk,
                             std::uint64_t max_read_bytes)
    : context_{replica, counters_, max_read_bytes},
      disk_(std::move(disk)),
      waiters_("cobble-index", threads_that_wait()),
      admitted_("cobble-turn", threads_that_wait()),
      turns_(places_a_core * available_cores(), admitted_) {}

ReplicaReader::~ReplicaReader() {
  std::unique_lock lock(mutex_);
  idle_.wait(lock, [this] { return under_way_ == 0; });
}

Result<ReplicaReader::Start> ReplicaReader::start(const Query& query) {
  counters_.reads.add();
  Start start;
  const Replica& replica = context_.replica;
  COBBLE_ASSIGN(start.version, query.version_id != 0
                                   ? replica.lease(VersionId{query.version_id})
                                   : replica.lease(query.table, query.options.version));
  const Version& version = start.version->version;
  COBBLE_TRY(check_query(query, version));
  if (query.version_id != 0 && query.options.after != WriteToken{}) {
    COBBLE_TRY(check_covered(query, *start.version));
  }
  if (!query.range) {
    start.misses = start.answer.begin(context_.replica.cache(), version.id, query.keys);
    COBBLE_TRY(check_read_size(start.answer.cached_bytes(), context_.max_read_bytes));
  }
  return start;
}

void ReplicaReader::read(const Query& query, ReadCallback done) {
  Result<Start> started = start(query);
  if (!started) {
    done(started.error());
  } else if (started->misses.empty() && !query.range) {
    done(std::move(started->answer).finish(*started->version, query.operation));
  } else {
    continue_in_background(query, std::move(*started), std::move(done));
  }
}

Result<Values> ReplicaReader::read(const Query& query) {
  COBBLE_ASSIGN(Start started, start(query));
  if (started.misses.empty() && !query.range) {
    return std::move(started.answer).finish(*started.version, query.operation);
  }
  if (query.options.deadline) {  // A thread that is inside a disk read cannot leave on time.
    auto promise = std::make_shared<std::promise<Result<Values>>>();
    auto result = promise->get_future();
    continue_in_background(query, std::move(started), [promise](Result<Values> values) {
      promise->set_value(std::move(values));
    });
    return result.get();
  }
  Fetch fetch(context_, std::move(started.version), query, std::move(started.answer),
              started.misses);
  while (fetch.advance(Waiting::allowed) == Fetch::Next::read) {
    disk_->run(fetch);
  }
  return fetch.finish();
}

std::optional<Values> ReplicaReader::read_cached(const Query& query, std::uint64_t most_bytes) {
  Result<Start> started = start(query);
  if (!started || !query.range) {
    return std::nullopt;
  }
  Fetch fetch(context_, std::move(started->version), query, std::move(started->answer), {});
  Result<Values> values = fetch.is_cached(most_bytes) ? fetch.finish() : Error{};
  return values ? std::optional(std::move(*values)) : std::nullopt;
}

void ReplicaReader::continue_in_background(const Query& query, Start start, ReadCallback done) {
  std::unique_lock lock(mutex_);
  const bool admitted = under_way_ < most_reads_under_way;
  under_way_ += admitted ? 1 : 0;
  lock.unlock();
  if (!admitted) {
    done(fail(ErrorCode::overloaded, "{} reads are already waiting for the disk; retry later",
              most_reads_under_way));
    return;
  }
  const auto end = [this](const BackgroundFetch* fetch) {
    delete fetch;
    const std::lock_guard ending(mutex_);
    if (--under_way_ == 0) {
      idle_.notify_all();
    }
  };
  const std::shared_ptr<BackgroundFetch> fetch(
      new BackgroundFetch(*this, query, start, std::move(done)), end);
  fetch->begin(query.options.deadline);
}

}  // namespace cobble

// Counts and distinct values of one ID's events, which the nodes work out.
#include "base/errors.hpp"
#include "events/reading.hpp"

namespace cobble::events {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

/// Counts in the originals, where an event and its repeats lie together.
class Tally {
 public:
  Tally(Reading& reading, std::string_view distinct)
      : reading_(reading),
        asker_(reading.asker),
        model_{.from = start_of(reading.range),
               .until = until_of(reading),
               .filter = reading.range.filter,
               .goal = Scan::Goal::count,
               .distinct = std::string(distinct),
               .bytes = distinct.empty() ? UINT64_MAX : mebibyte} {}

  Result<EventAggregate> run() {
    const std::string& id = reading_.range.id;
    std::optional<Bucket> last;
    COBBLE_TRY(keep_time());
    COBBLE_TRY(asker_.each_entry(
        asker_.partition(id), directory_prefix(id), [&](const DirectoryKey& entry) -> Result<bool> {
          if (const Bucket bucket = asker_.bucket_of(entry);
              entry.start <= model_.from.time && entry.end() > model_.until && bucket != last) {
            pending_.push_back({*(last = bucket), model_});
            pending_.back().scan.prefix = bucket.prefix();
          }
          while (pending_.size() >= most_parallel_reads) {
            COBBLE_TRY(advance());
          }
          return entry.end() > model_.until;
        }));
    while (!pending_.empty()) {
      COBBLE_TRY(advance());
    }
    return EventAggregate{count_, {values_.begin(), values_.end()}};
  }

 private:
  struct Pending {
    Bucket bucket;
    Scan scan;
  };

  Result<void> keep_time() {
    if (reading_.range.deadline) {
      asker_.read_options.deadline =
          std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Steady::now());
      if (asker_.read_options.deadline <= 0ms) {
        return fail(ErrorCode::timed_out, "the count did not finish within its deadline of {} ms",
                    reading_.range.deadline->count());
      }
    }
    return {};
  }

  Result<void> advance() {
    COBBLE_TRY(keep_time());
    std::vector<Ask> asks;
    asks.reserve(pending_.size());
    for (const Pending& each : pending_) {
      asks.push_back(ask_for(asker_.partition(each.bucket.stem()), each.scan));
    }
    auto replies = asker_.ask(asks);
    std::vector<Pending> unfinished;
    for (std::size_t index = 0; index < asks.size(); ++index) {
      COBBLE_TRY(replies[index]);
      COBBLE_ASSIGN(ScanReply reply, ScanReply::decode(*replies[index]));
      count_ += reply.count;
      for (ByteReader in(reply.payload); !in.rest().empty();) {
        const auto [value, is_new] = values_.emplace(in.sized());
        value_bytes_ += is_new ? value->size() : 0;
      }
      COBBLE_TRY(check_distinct(values_.size(), value_bytes_));
      if (reply.outcome == ScanReply::Outcome::more) {
        unfinished.push_back(std::move(pending_[index]));
        unfinished.back().scan.from = std::move(reply.reached);
      }
    }
    pending_ = std::move(unfinished);
    asker_.kept.clear();
    return {};
  }

  Reading& reading_;
  Asker& asker_;
  const Scan model_;
  const Steady::time_point deadline_ = deadline_of(reading_.range);
  std::vector<Pending> pending_;
  std::uint64_t count_ = 0;
  std::set<std::string> values_;
  std::uint64_t value_bytes_ = 0;
};

}  // namespace

Result<EventAggregate> aggregate(Reading& reading, std::string_view distinct) {
  return Tally(reading, distinct).run();
}

}  // namespace cobble::events

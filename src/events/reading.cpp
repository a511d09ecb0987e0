#include "events/reading.hpp"

#include "base/json.hpp"
#include "events/page_token.hpp"

#include <deque>

namespace cobble::events {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

constexpr std::uint32_t most_time_buckets = 64;

/// One event bucket's events in order: the original's, its children's in turn, or its delta's.
struct Stream {
  Bucket bucket{};
  std::uint64_t bucket_bytes = 0;  // By the directory, of what this stream covers.
  Scan scan{};
  const SplitRoute* route = nullptr;  // Set while it reads children.
  const SplitRoute* split = nullptr;  // The bucket's, whatever it reads.
  std::size_t child = 0;
  RunReader run{std::string_view()};
  bool has_head = false;
  bool more = true;

  [[nodiscard]] bool is_dry() const { return !has_head && more; }
};

struct TimeBucket {
  std::int64_t start = 0;
  std::uint64_t events = 0;
  std::vector<Stream> streams{};  // Of two that hold one event, the first has it as first written.
};

class PageReader {
 public:
  PageReader(Reading& reading, const Paging& paging, PageToken token)
      : reading_(reading), asker_(reading.asker), paging_(paging), token_(std::move(token)) {
    if (Position start = start_of(reading.range); precedes(token_.position, start)) {
      token_.position = std::move(start);
    }
    room_ = std::min<std::uint64_t>(paging.page_size, limit() - std::min(limit(), token_.returned));
    page_.events.reserve(std::min<std::uint64_t>(room_, 4096));
  }

  Result<EventPage> run() {
    const Result<bool> ended = fill();
    if (!ended && (ended.error().code != ErrorCode::timed_out || !reading_.range.deadline)) {
      return ended.error();
    }
    page_.partial = !ended;
    token_.returned += page_.events.size();
    if (!(ended && *ended) && token_.returned < limit()) {
      note_position();
      page_.next_page_token = token_.encode(reading_.range.id);
    }
    owned_->replies = std::move(asker_.kept);
    page_.owner = owned_;
    return std::move(page_);
  }

 private:
  struct Owned {
    std::string id;
    std::vector<Values> replies{};
  };

  [[nodiscard]] std::uint64_t limit() const { return paging_.limit.value_or(UINT64_MAX); }
  [[nodiscard]] bool is_full() const {
    return page_.events.size() >= room_ || bytes_ >= paging_.page_bytes;
  }

  void note_position() {
    if (!page_.events.empty()) {
      const PositionView last{page_.events.back().time.time_since_epoch().count(),
                              page_.events.back().event_id};
      if (precedes(token_.position, last)) {
        token_.position = {last.time, std::string(last.event_id)};
      }
    }
  }

  /// Before each round of requests. Until a read has got somewhere, it has a little more time, so
  /// that a caller who follows the tokens comes to the end.
  Result<void> keep_time() {
    if (!reading_.range.deadline) {
      return {};
    }
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline_ - Steady::now());
    const bool progressed = moved_ || !page_.events.empty();
    if (left <= (progressed ? 0ms : -100ms)) {
      return Error{ErrorCode::timed_out, ""};
    }
    asker_.read_options.deadline = progressed ? left : std::max(left, 100ms);
    return {};
  }

  /// True if it came to the end.
  Result<bool> fill() {
    DirectoryQuery query{
        .prefix = directory_prefix(owned_->id), .until = until_, .time_buckets = most_time_buckets};
    for (std::int64_t newest = token_.position.time; newest >= until_;) {
      if (is_full()) {
        return false;
      }
      COBBLE_TRY(keep_time());
      query.from = query.prefix;
      put_falling(query.from, newest);
      query.events = reading_.range.filter.empty() ? 2 * room_ : UINT64_MAX;
      COBBLE_ASSIGN(const DirectoryReply reply,
                    asker_.directory(asker_.partition(owned_->id), query));
      std::deque<TimeBucket> buckets = streams_of(reply.entries);
      for (; !buckets.empty(); buckets.pop_front()) {
        COBBLE_ASSIGN(const bool drained, drain(buckets));
        if (!drained) {
          return false;
        }
        newest = buckets.front().start - 1;
        pass_to({buckets.front().start, ""});
      }
      if (!reply.more) {
        break;
      }
    }
    return true;
  }

  void pass_to(const Position& position) {
    if (precedes(token_.position, position)) {
      token_.position = position;
      moved_ = true;
    }
  }

  std::deque<TimeBucket> streams_of(std::span<const DirectoryKey> entries) {
    std::deque<TimeBucket> buckets;
    while (!entries.empty()) {
      const DirectoryKey& first = entries.front();
      const auto generations =
          entries.first(std::ranges::find_if(entries,
                                             [&](const DirectoryKey& entry) {
                                               return entry.start != first.start ||
                                                      entry.event_bucket != first.event_bucket;
                                             }) -
                        entries.begin());
      if (buckets.empty() || buckets.back().start != first.start) {
        buckets.push_back({.start = first.start});
      }
      add_streams(buckets.back(), generations);
      entries = entries.subspan(generations.size());
    }
    return buckets;
  }

  void add_streams(TimeBucket& into, std::span<const DirectoryKey> generations) {
    const DirectoryKey& first = generations.front();
    Stream whole{.bucket = asker_.bucket_of(first),
                 .scan = {.from = token_.position,
                          .until = until_,
                          .filter = reading_.range.filter,
                          .lookahead = 0},
                 .split = reading_.routes.find(first.id, first.start, first.event_bucket)};
    whole.scan.prefix = whole.bucket.prefix();
    for (const DirectoryKey& entry : generations) {
      into.events += entry.events;
      whole.bucket_bytes +=
          whole.split == nullptr || entry.generation > whole.split->generation ? entry.bytes : 0;
    }
    const bool has_delta =
        whole.split != nullptr && generations.back().generation > whole.split->generation;
    // A repeat in the delta might pass a filter which the event as first written does not.
    const bool by_children =
        whole.split != nullptr && (!has_delta || reading_.range.filter.empty());
    reading_.met_split = reading_.met_split || by_children;
    if (!by_children || !reading_.uses_splits) {
      into.streams.push_back(std::move(whole));
      return;
    }
    Stream& children = into.streams.emplace_back(whole);
    children.route = whole.split;
    children.bucket_bytes = 0;
    children.scan.most_generation = whole.split->generation;
    next_child(children);
    if (has_delta) {
      whole.scan.least_generation = whole.split->generation + 1;
      into.streams.push_back(std::move(whole));
    }
  }

  static void next_child(Stream& stream) {
    const auto& ends = stream.route->ends;
    while (stream.child < ends.size() && !precedes(stream.scan.from, ends[stream.child])) {
      ++stream.child;
    }
    stream.more = stream.child < ends.size() && stream.scan.from.time >= stream.scan.until;
  }

  Ask ask_of(Stream& stream, std::size_t sharing) const {
    const std::uint64_t wanted = room_ - page_.events.size();
    Scan& scan = stream.scan;
    scan.events = sharing == 1 ? wanted : std::min(wanted, (wanted * 5 / 4 / sharing) + 8);
    scan.bytes = ((paging_.page_bytes - bytes_) / sharing) + 1;
    // A stream that comes again was filtered, or its runs overlap.
    scan.lookahead = std::max(scan.events, std::min<std::uint64_t>(4 * scan.lookahead, UINT32_MAX));
    if (stream.route == nullptr) {
      return ask_for(asker_.partition(stream.bucket.stem()), scan);
    }
    return ask_for(stream.route->partition_of_child(stream.child, asker_.table_options.partitions),
                   scan_of_child(*stream.route, stream.child, scan));
  }

  /// Asks the first bucket's dry streams, and with them the later buckets that the page will need.
  Result<void> refill(std::deque<TimeBucket>& buckets) {
    COBBLE_TRY(keep_time());
    std::vector<Stream*> asked;
    std::vector<Ask> asks;
    std::uint64_t expected = 0;
    for (TimeBucket& bucket : buckets) {
      for (Stream& stream : bucket.streams) {
        if (stream.is_dry() && (&bucket == &buckets.front() || stream.scan.lookahead == 0)) {
          asked.push_back(&stream);
          asks.push_back(ask_of(stream, bucket.streams.size()));
        }
      }
      expected += bucket.events;
      if (expected >= room_ - page_.events.size() || asks.size() >= most_parallel_reads ||
          bucket.streams.front().bucket_bytes >= paging_.page_bytes / 8) {
        break;
      }
    }
    auto replies = asker_.ask(asks);
    for (std::size_t index = 0; index < asks.size(); ++index) {
      const Result<void> taken =
          take(*asked[index],
               replies[index] ? ScanReply::decode(*replies[index]) : replies[index].error());
      // A later bucket is asked again when its turn comes.
      COBBLE_TRY(asked[index]->bucket.start == buckets.front().start ? taken : Result<void>());
    }
    return {};
  }

  Result<void> take(Stream& stream, Result<ScanReply> reply) {
    const bool failed = !reply && reply.error().code != ErrorCode::timed_out;
    if (stream.route != nullptr &&
        (failed || (reply && reply->outcome == ScanReply::Outcome::absent))) {
      stream.route = nullptr;  // The original has all that the children have.
      reading_.fallbacks += 1;
      return {};
    }
    COBBLE_TRY(reply);
    stream.run = RunReader(reply->payload);
    stream.has_head = stream.run.advance();
    stream.more = reply->outcome == ScanReply::Outcome::more;
    stream.scan.from =
        stream.more || stream.route == nullptr ? reply->reached : stream.route->ends[stream.child];
    if (stream.route != nullptr) {
      next_child(stream);
    }
    // Replies that gave nothing would pile up under a filter.
    if (reply->payload.empty()) {
      std::erase_if(asker_.kept,
                    [&](const Values& each) { return each[0]->end() == reply->payload.end(); });
    }
    count_towards_detection(stream, reply->bytes_read);
    return {};
  }

  void count_towards_detection(const Stream& stream, std::uint64_t bytes) {
    if (stream.bucket_bytes < reading_.routes.split_bytes) {
      return;
    }
    token_.bucket_bytes = (std::exchange(token_.bucket, stream.bucket.start) == stream.bucket.start
                               ? token_.bucket_bytes
                               : 0) +
                          bytes;
    if (token_.bucket_bytes >= reading_.routes.split_bytes) {
      reading_.detect(stream.bucket, stream.split);
    }
  }

  /// With a stream dry, all before the first place that any of them has reached is done.
  void pass_filtered(const std::vector<Stream>& streams) {
    const Position* done = nullptr;
    for (const Stream& stream : streams) {
      done = stream.is_dry() && (done == nullptr || precedes(stream.scan.from, *done))
                 ? &stream.scan.from
                 : done;
    }
    if (std::ranges::all_of(streams, [&](const Stream& each) {
          return !each.has_head || precedes(*done, each.run.event);
        })) {
      pass_to(*done);
    }
  }

  /// Merges the first bucket into the page. False if the page is full before that has ended.
  Result<bool> drain(std::deque<TimeBucket>& buckets) {
    std::vector<Stream>& streams = buckets.front().streams;
    while (true) {
      Stream* first = nullptr;
      bool any_dry = false;
      for (Stream& stream : streams) {
        any_dry = any_dry || stream.is_dry();
        first =
            stream.has_head && (first == nullptr || precedes(stream.run.event, first->run.event))
                ? &stream
                : first;
      }
      if (!any_dry && first == nullptr) {
        return true;
      }
      if (is_full()) {
        return false;
      }
      // A dry stream holds the merge up only once the others have come as far as it has.
      if (any_dry && (first == nullptr || std::ranges::any_of(streams, [&](const Stream& each) {
                        return each.is_dry() && precedes(each.scan.from, first->run.event);
                      }))) {
        pass_filtered(streams);
        COBBLE_TRY(refill(buckets));
        continue;
      }
      const StoredEvent event = first->run.event;
      page_.events.push_back({owned_->id, EventTime(std::chrono::microseconds(event.time)),
                              event.event_id, event.items});
      bytes_ += event.bytes();
      for (Stream& stream : streams) {
        if (stream.has_head && (&stream == first || !precedes(event, stream.run.event))) {
          stream.has_head = stream.run.advance();
        }
      }
    }
  }

  Reading& reading_;
  Asker& asker_;
  const Paging& paging_;
  PageToken token_;
  const std::shared_ptr<Owned> owned_ = std::make_shared<Owned>(Owned{reading_.range.id});
  const std::int64_t until_ = until_of(reading_);
  const Steady::time_point deadline_ = deadline_of(reading_.range);
  std::uint64_t room_ = 0;
  std::uint64_t bytes_ = 0;
  bool moved_ = false;
  EventPage page_;
};

}  // namespace

Position start_of(const EventRange& range) {
  return range.end
             ? Position{std::clamp(range.end->time_since_epoch().count(), dawn, beginning().time),
                        ""}
             : beginning();
}

std::int64_t until_of(const Reading& reading) {
  const std::int64_t start =
      reading.range.start ? reading.range.start->time_since_epoch().count() : dawn;
  return std::max(start, horizon(reading.asker.table_options.events, reading.now));
}

Steady::time_point deadline_of(const EventRange& range) {
  return range.deadline
             ? Steady::now() + std::clamp<std::chrono::milliseconds>(*range.deadline, 0ms, 24h)
             : Steady::time_point::max();
}

Result<EventPage> read_page(Reading& reading, const Paging& paging) {
  if (paging.page_size == 0 || paging.page_size > max_page_events || paging.page_bytes == 0 ||
      paging.page_bytes > max_page_bytes) {
    return fail(ErrorCode::invalid_argument, "a page has 1 to {} events, and 1 to {} bytes",
                max_page_events, max_page_bytes);
  }
  COBBLE_ASSIGN(PageToken token, paging.page_token.empty()
                                     ? PageToken()
                                     : PageToken::decode(paging.page_token, reading.range.id));
  return PageReader(reading, paging, std::move(token)).run();
}

Result<void> scan_table(Asker& asker, std::int64_t now, const Table::Visitor& visit) {
  const std::int64_t until = horizon(asker.table_options.events, now);
  std::optional<Bucket> last;
  std::string json;
  const auto scan_bucket = [&](const DirectoryKey& entry) -> Result<bool> {
    const Bucket bucket = asker.bucket_of(entry);
    if (std::exchange(last, bucket) != bucket) {
      COBBLE_TRY(asker.each_event(
          asker.partition(bucket.stem()), {.prefix = bucket.prefix(), .until = until},
          [&](const StoredEvent& event) -> Result<bool> {
            append_time(json = R"({"time":")", EventTime(std::chrono::microseconds(event.time)));
            append_json_string(json += R"(","event_id":)", event.event_id);
            COBBLE_TRY(visit(bucket.id, json.append(R"(,"items":)").append(event.items) += '}'));
            return true;
          }));
    }
    return true;
  };
  for (std::uint32_t partition = 0; partition < asker.table_options.partitions; ++partition) {
    COBBLE_TRY(asker.each_entry(partition, "d", scan_bucket));
  }
  return {};
}

}  // namespace cobble::events

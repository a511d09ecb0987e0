// A read on a node: choosing records by their keys, then evaluating the operation on them.
#include "types/events/events_type.hpp"
#include "types/events/operations.hpp"
#include "types/events/run_merge.hpp"

namespace cobble::events {
namespace {

using Listing = Accumulation::Listing;

/// What `list` passes to `evaluate`: the reply itself, or a scan with its runs.
constexpr char reply_letter = 'r';
constexpr char runs_letter = 'm';
/// Of each level, besides those that the scan begins within.
constexpr std::size_t most_runs = 256;

/// About what one scan loads.
constexpr std::uint64_t most_loaded_bytes = 16 * mebibyte;

Error no_such_operation() {
  return fail(ErrorCode::invalid_argument, "an events table has no such operation");
}

Listing ready(std::string_view reply) { return {.operation = reply_letter + std::string(reply)}; }

Result<Listing> list_directory(ByteReader& in, KeyCursor& keys) {
  const DirectoryQuery query{std::string(in.sized()), std::string(in.sized()),
                             in.fixed<std::int64_t>(), in.varint(), in.fixed<std::uint32_t>()};
  if (!in.finished()) {
    return no_such_operation();
  }
  std::string reply(1, '\0');
  std::string id;
  std::optional<DirectoryKey> sum;
  std::uint64_t events = 0;
  std::uint32_t time_buckets = 0;
  for (auto key = keys.seek(query.from); key && key->starts_with(query.prefix); key = keys.next()) {
    const auto entry = decode_directory_key(*key);
    if (!entry || entry->end() <= query.until) {
      break;
    }
    if (sum && sum->same_entry(*entry)) {
      sum->events += entry->events;
      sum->bytes += entry->bytes;
    } else {
      const bool is_next = sum && (entry->start != sum->start || entry->id != id);
      if (is_next &&
          (++time_buckets >= std::min(query.time_buckets, 4096U) || events >= query.events)) {
        reply.front() = 1;
        break;
      }
      if (sum) {
        put_sized(reply, encode_directory_key(*sum));
      }
      sum = entry;
      sum->id = id = entry->id;
    }
    events += entry->events;
  }
  if (sum) {
    put_sized(reply, encode_directory_key(*sum));
  }
  return ready(reply);
}

class RunLister {
 public:
  RunLister(const Scan& scan, KeyCursor& keys) : scan_(scan), keys_(keys) {}

  Listing list() {
    std::string next = scan_.prefix;
    put_ordered(next, scan_.least_generation);
    for (auto run = decoded(keys_.seek(next)); run && run->generation <= scan_.most_generation;) {
      run = list_level(*std::move(run));
    }
    const auto sources = sources_of(runs_);
    const std::size_t taken = choose();
    Listing listing{.operation = std::string(1, runs_letter)};
    scan_.encode(listing.operation);
    const Position* const frontier = taken < runs_.size() ? &runs_[taken].key.first : nullptr;
    put_varint(listing.operation, frontier != nullptr ? 1 : 0);
    put_position(listing.operation, frontier != nullptr ? frontier->time : 0,
                 frontier != nullptr ? frontier->event_id : "");
    Counted counted;
    std::string listed;
    Position last_before = scan_.from;
    for (std::size_t index = 0; index < taken; ++index) {
      const RunKey& key = runs_[index].key;
      const bool alone =
          precedes(last_before, key.first) && key.last.time >= scan_.until &&
          (index + 1 == runs_.size() || precedes(key.last, runs_[index + 1].key.first));
      last_before = precedes(last_before, key.last) ? key.last : last_before;
      if (alone && scan_.goal == Scan::Goal::count && scan_.filter.empty() &&
          scan_.distinct.empty()) {
        counted = {counted.events + key.count, key.last};  // Its key says all.
        continue;
      }
      put_position(listed, key.first.time, key.first.event_id);
      put_varint(listed, sources[index].age);
      listing.keys.push_back(std::move(runs_[index].stamped));
    }
    put_varint(listing.operation, counted.events);
    put_position(listing.operation, counted.until.time, counted.until.event_id);
    listing.operation += listed;
    return listing;
  }

 private:
  struct Counted {
    std::uint64_t events = 0;
    Position until = beginning();
  };

  std::optional<RunKey> decoded(std::optional<std::string_view> key) {
    key_ = key && key->starts_with(scan_.prefix) ? *key : std::string_view();
    return key_.size() > stamp_bytes ? decode_run_key(key_.substr(0, key_.size() - stamp_bytes))
                                     : std::nullopt;
  }

  /// Takes the runs of one level that may matter, and one more. Gives the next level's first.
  std::optional<RunKey> list_level(RunKey head) {
    const std::pair group(head.generation, head.level);
    std::string level = scan_.prefix;
    put_ordered(level, head.generation);
    level += static_cast<char>(head.level);
    std::optional<RunKey> run = std::move(head);
    if (const std::int64_t reach = scan_.from.time + level_span(group.second);
        run->first.time > reach) {
      std::string target = level;
      put_falling(target, reach);
      run = decoded(keys_.seek(target));
    }
    std::uint64_t events = 0;
    for (std::size_t count = 0; run && std::pair(run->generation, run->level) == group;
         run = decoded(keys_.next())) {
      if (!precedes(scan_.from, run->last)) {
        continue;
      }
      const bool is_ahead = precedes(scan_.from, run->first);
      const bool is_new = runs_.empty() || runs_.back().key.first != run->first;
      const bool enough =
          is_ahead && is_new && count > 0 && (events >= scan_.lookahead || count >= most_runs);
      if (run->first.time >= scan_.until) {
        runs_.push_back({*run, std::string(key_)});
      }
      if (enough && run->first.time >= scan_.until &&
          (!unseen_ || precedes(run->first, *unseen_))) {
        unseen_ = run->first;
      }
      if (enough || run->first.time < scan_.until) {
        return decoded(keys_.seek(level + std::string(9, '\xff')));
      }
      count += is_ahead ? 1 : 0;
      events += is_ahead ? run->count : 0;
    }
    return run;
  }

  /// How many of the sorted runs to read. Before the first that is left out, there is at least one
  /// event after `from`, and if the runs are in order, enough of them.
  [[nodiscard]] std::size_t choose() const {
    std::uint64_t events = 0;
    std::uint64_t bytes = 0;
    const std::uint64_t enough_bytes =
        scan_.filter.empty() ? std::min(scan_.bytes, most_loaded_bytes) + RunCutter::run_bytes
                             : most_loaded_bytes;
    std::size_t whole = 0;
    const Position* known = nullptr;  // The first event that is sure to follow `from`.
    for (std::size_t index = 0; index < runs_.size(); ++index) {
      const Position& first = runs_[index].key.first;
      for (; whole < index && precedes(runs_[whole].key.last, first); ++whole) {
        events += precedes(scan_.from, runs_[whole].key.first) ? runs_[whole].key.count : 0;
      }
      if ((unseen_ && !precedes(first, *unseen_)) ||
          (known != nullptr && precedes(*known, first) &&
           (events >= scan_.lookahead || bytes >= enough_bytes || index >= 4 * most_runs))) {
        return index;
      }
      bytes += runs_[index].key.bytes;
      known = known == nullptr && precedes(scan_.from, first) ? &first : known;
    }
    return runs_.size();
  }

  const Scan& scan_;
  KeyCursor& keys_;
  std::string_view key_;
  std::vector<ListedRun> runs_;
  std::optional<Position> unseen_;  // From here on, some level has runs that were not listed.
};

/// Takes the events that a scan comes to.
class Gathering {
 public:
  Gathering(const Scan& scan, Filter filter) : scan_(scan), filter_(std::move(filter)) {}

  /// False once it has enough.
  bool take(const StoredEvent& event) {
    reply.bytes_read += event.bytes();
    if (!filter_.empty() && !filter_.matches(event.items)) {
      return true;
    }
    reply.count += 1;
    if (scan_.goal == Scan::Goal::events) {
      run_.add(event);
      return reply.count < scan_.events && run_.bytes().size() < scan_.bytes;
    }
    if (std::string value = scan_.distinct.empty() ? "" : item_value(event.items, scan_.distinct);
        !value.empty()) {
      distinct_.insert(std::move(value));
    }
    return true;
  }

  std::string finish() {
    for (const std::string& value : distinct_) {
      put_sized(run_.bytes(), value);
    }
    reply.payload = run_.bytes();
    return reply.encode();
  }

  ScanReply reply;

 private:
  const Scan& scan_;
  Filter filter_;
  RunWriter run_;
  std::set<std::string> distinct_;
};

}  // namespace

Result<Listing> list(std::string_view operation, KeyCursor& keys) {
  ByteReader in(operation.substr(1));
  if (operation.starts_with(directory_letter)) {
    return list_directory(in, keys);
  }
  const Scan scan = Scan::decode(in);
  if (!operation.starts_with(scan_letter) || !in.finished() || scan.goal > Scan::Goal::count) {
    return no_such_operation();
  }
  if (scan.is_child &&
      !keys.seek(child_mark(scan.prefix)).value_or("").starts_with(child_mark(scan.prefix))) {
    return ready(ScanReply{.outcome = ScanReply::Outcome::absent}.encode());
  }
  return RunLister(scan, keys).list();
}

Result<std::string> evaluate(std::string_view operation, const Values& runs) {
  if (operation.starts_with(reply_letter)) {
    return std::string(operation.substr(1));
  }
  ByteReader in(operation.substr(1));
  const Scan scan = Scan::decode(in);
  const bool has_frontier = in.varint() != 0;
  const Position frontier = read_position(in);
  const std::uint64_t counted = in.varint();
  const Position counted_until = read_position(in);
  std::vector<RunMerge::Source> sources;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    sources.push_back({read_position(in), in.varint()});
    if (!runs[index]) {  // A compaction has replaced it since it was listed.
      return ScanReply{.outcome = ScanReply::Outcome::more, .reached = scan.from}.encode();
    }
  }
  COBBLE_ASSIGN(Filter filter, Filter::parse(scan.filter));
  Gathering gathering(scan, std::move(filter));
  RunMerge merge(sources, [&](std::size_t index, std::string&) { return Result(*runs[index]); });
  PositionView reached{scan.from.time, scan.from.event_id};
  bool more = has_frontier;
  for (bool full = false;;) {
    COBBLE_ASSIGN(const StoredEvent* const event, merge.next());
    if (event == nullptr || event->time < scan.until ||
        (has_frontier && !precedes(*event, frontier))) {
      break;
    }
    if (full) {
      more = true;
      break;
    }
    if (precedes(scan.from, *event)) {
      reached = *event;
      full = !gathering.take(*event);
    }
  }
  ScanReply& reply = gathering.reply;
  reply.outcome = more ? ScanReply::Outcome::more : ScanReply::Outcome::done;
  reply.reached = precedes(reached, counted_until)
                      ? counted_until
                      : Position{reached.time, std::string(reached.event_id)};
  reply.count += counted;
  return gathering.finish();
}

}  // namespace cobble::events

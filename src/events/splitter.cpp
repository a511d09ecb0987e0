#include "events/splitter.hpp"

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/random.hpp"
#include "events/writer.hpp"
#include "types/table_rules.hpp"

#include <array>

namespace cobble::events {
namespace {

constexpr std::uint64_t job_format = 1;
constexpr std::uint64_t most_children = 32;
/// Planning stores its progress this often.
constexpr std::uint64_t checkpoint_bytes = 64 * mebibyte;
/// Their routes are in every process's memory.
constexpr std::size_t most_splits = 10'000;

}  // namespace

void Digest::add(const StoredEvent& event) {
  events += 1;
  bytes += event.bytes();
  checksum = seeded_hash(
      event.items, seeded_hash(event.event_id, checksum + static_cast<std::uint64_t>(event.time)));
}

std::string SplitJob::to_row() const {
  std::string out;
  put_varint(out, job_format);
  put_fixed(out, static_cast<std::uint8_t>(state));
  route.encode(out);
  for (const std::uint64_t number : {digest.events, digest.bytes, digest.checksum, child_target}) {
    put_varint(out, number);
  }
  put_position(out, planned.time, planned.event_id);
  put_fixed(out, children_written);
  put_fixed(out, failures);
  put_fixed(out, retry_at);
  put_sized(out, error);
  for (const std::uint64_t bytes : child_bytes) {
    put_varint(out, bytes);
  }
  return events::to_row(out);
}

Result<SplitJob> SplitJob::from_row(std::string_view text) {
  const std::string bytes = events::from_row(text);
  ByteReader in(bytes);
  const bool known = in.varint() == job_format;
  SplitJob job{State{in.fixed<std::uint8_t>()},
               SplitRoute::decode(in),
               {in.varint(), in.varint(), in.varint()}};
  job.child_target = in.varint();
  job.planned = read_position(in);
  job.children_written = in.fixed<std::uint32_t>();
  job.failures = in.fixed<std::uint32_t>();
  job.retry_at = in.fixed<std::int64_t>();
  job.error = in.sized();
  while (!in.rest().empty()) {
    job.child_bytes.push_back(in.varint());
  }
  if (!known || !in.ok() || job.state > State::failed) {
    return fail(ErrorCode::unsupported_format, "this release cannot read the record of a split");
  }
  return job;
}

SplitInfo SplitJob::info() const {
  constexpr std::array names{"DETECTED",   "PLANNING",  "SPLITTING",
                             "VALIDATING", "COMPLETED", "FAILED"};
  const Bucket& bucket = route.bucket;
  return {bucket.id,
          time_text(EventTime(std::chrono::microseconds(bucket.start))),
          bucket.event_bucket,
          names.at(static_cast<std::size_t>(state)),
          digest.events,
          digest.bytes,
          child_bytes,
          failures,
          error};
}

Result<void> queue_split(Catalog& catalog, const std::string& table, const Bucket& bucket,
                         std::uint64_t split) {
  const std::string name = row::split + bucket.row_name();
  const std::string slice = slice_row(bucket.slice);
  COBBLE_ASSIGN(const StateRows rows, catalog.state(table, row::split));
  COBBLE_ASSIGN(const StateRows slices, catalog.state(table, std::array{slice}));
  SplitJob job{.route = {.bucket = bucket}};
  const auto stored = rows.contains(name) ? std::optional(rows.at(name)) : std::nullopt;
  if (stored) {
    COBBLE_ASSIGN(job, SplitJob::from_row(*stored));
  }
  // One that is complete is split again once what came after its seal is wide itself.
  if (slices.empty() ||
      (stored ? job.state != SplitJob::State::completed || job.route.split != split
              : rows.size() >= most_splits)) {
    return {};
  }
  job.state = SplitJob::State::detected;
  COBBLE_TRY(catalog.change_state(table, {.expected = {{name, stored}, {slice, slices.at(slice)}},
                                          .changed = {{name, job.to_row()}}}));
  return {};
}

Result<void> Splitter::commit(const std::function<Result<void>(PendingWrite&)>& fill,
                              StateChange change) {
  const std::string name = row::split + job_.route.bucket.row_name();
  change.expected[name] = stored_;
  change.changed.try_emplace(name, job_.to_row());
  COBBLE_ASSIGN(asker_.read_options.after,
                fill ? commit_records(host_, table_, change, fill)
                     : host_.truth().catalog.change_state(table_, change));
  stored_ = job_.to_row();
  return {};
}

/// Makes reads show all that has been committed, the seal's last writes among it.
Result<void> Splitter::catch_up() {
  if (asker_.read_options.after == WriteToken{}) {
    COBBLE_ASSIGN(asker_.read_options.after, host_.truth().catalog.change_state(table_, {}));
  }
  // A stand-alone store may not yet have applied a write that committed just before the seal.
  return host_.truth().catalog.is_shared() ? Result<void>() : host_.show_write(table_, {});
}

Result<void> Splitter::step(std::int64_t now, std::uint64_t split_bytes) {
  const SplitJob before = job_;
  Result<void> outcome = catch_up();
  if (outcome) {
    switch (job_.state) {
      case SplitJob::State::detected:
      case SplitJob::State::failed: outcome = seal(split_bytes); break;
      case SplitJob::State::planning: outcome = plan(); break;
      case SplitJob::State::splitting: outcome = write_child(); break;
      case SplitJob::State::validating: outcome = validate(now); break;
      case SplitJob::State::completed: break;
    }
  }
  job_ = outcome ? job_ : before;
  return outcome;
}

Result<void> Splitter::remove_children(PendingWrite& write, const SplitRoute& route) const {
  for (std::size_t child = 0; child < route.ends.size(); ++child) {
    COBBLE_TRY(write.add_to(route.partition_of_child(child, asker_.table_options.partitions),
                            route.bucket.split_prefix(route.split), std::nullopt));
  }
  return {};
}

// From this commit on, writers put the bucket's events into the next generation, and the commit of
// one that has not heard fails. So the generations so far never change again.
Result<void> Splitter::seal(std::uint64_t split_bytes) {
  const SplitRoute earlier = job_.route;
  const Bucket& bucket = earlier.bucket;
  const std::string seal = row::seal + bucket.row_name();
  COBBLE_ASSIGN(const StateRows rows, host_.truth().catalog.state(table_, std::array{seal}));
  const auto sealed = rows.empty() ? std::nullopt : std::optional(rows.at(seal));
  const auto generation = static_cast<std::uint32_t>(std::stoul(sealed.value_or("0")));
  std::uint64_t bytes = 0;
  COBBLE_TRY(asker_.each_entry(
      asker_.partition(bucket.id), directory_prefix(bucket.id), [&](const DirectoryKey& entry) {
        bytes += entry.start == bucket.start && entry.event_bucket == bucket.event_bucket
                     ? entry.bytes
                     : 0;
        return Result(entry.start >= bucket.start);
      }));
  job_ = {.state = SplitJob::State::planning,
          .route = {bucket, random_id(), generation},
          .child_target = std::max(bytes / most_children, split_bytes / 8) + 1,
          .failures = job_.failures};
  return commit([&](PendingWrite& write) { return remove_children(write, earlier); },
                {.expected = {{seal, sealed}},
                 .changed = {{seal, std::to_string(generation + 1)},
                             {row::seals, random_name()},
                             {row::route + bucket.row_name(), std::nullopt}},
                 .without_uploads = true});
}

Result<void> Splitter::read_original(Position from,
                                     const std::function<Result<bool>(const StoredEvent&)>& visit) {
  const Bucket& bucket = job_.route.bucket;
  std::uint64_t seen = 0;
  return asker_.each_event(asker_.partition(bucket.stem()),
                           {.prefix = bucket.prefix(),
                            .most_generation = job_.route.generation,
                            .from = std::move(from)},
                           [&](const StoredEvent& event) -> Result<bool> {
                             COBBLE_TRY(++seen % 1024 == 0 ? host_.pause() : Result<void>());
                             return visit(event);
                           });
}

Result<void> Splitter::plan() {
  const std::uint64_t checkpoint = job_.digest.bytes + checkpoint_bytes;
  auto& ends = job_.route.ends;
  COBBLE_TRY(read_original(job_.planned, [&](const StoredEvent& event) -> Result<bool> {
    if (ends.empty() ||
        (job_.child_bytes.back() >= job_.child_target && ends.size() < most_children)) {
      ends.emplace_back();
      job_.child_bytes.push_back(0);
    }
    ends.back().time = event.time;
    ends.back().event_id = event.event_id;
    job_.child_bytes.back() += event.bytes();
    job_.digest.add(event);
    return job_.digest.bytes < checkpoint;
  }));
  if (ends.empty()) {  // It was erased after it was detected.
    job_.state = SplitJob::State::completed;
    return commit(nullptr,
                  {.changed = {{row::split + job_.route.bucket.row_name(), std::nullopt}}});
  }
  job_.planned = ends.back();
  job_.state = job_.digest.bytes < checkpoint ? SplitJob::State::splitting : job_.state;
  return commit(nullptr);
}

Result<void> Splitter::write_child() {
  const SplitRoute& route = job_.route;
  const std::uint32_t partitions = asker_.table_options.partitions;
  if (job_.children_written == route.ends.size()) {
    // The marks come later in each log than the children, so a replica that has one has all.
    job_.state = SplitJob::State::validating;
    return commit([&](PendingWrite& write) -> Result<void> {
      for (std::size_t child = 0; child < route.ends.size(); ++child) {
        COBBLE_TRY(write.add_to(route.partition_of_child(child, partitions),
                                child_mark(route.bucket.child_prefix(route.split, child)), ""));
      }
      return {};
    });
  }
  const std::uint32_t child = job_.children_written++;
  return commit([&](PendingWrite& write) -> Result<void> {
    RunCutter cutter(route.bucket.child_prefix(route.split, child), child_generation,
                     [&, partition = route.partition_of_child(child, partitions)](
                         std::string_view key, std::string_view value) {
                       return write.add_to(partition, key, value);
                     });
    COBBLE_TRY(read_original(child == 0 ? beginning() : route.ends[child - 1],
                             [&](const StoredEvent& event) -> Result<bool> {
                               COBBLE_TRY(cutter.add(event));
                               return precedes(event, route.ends[child]);
                             }));
    return cutter.flush();
  });
}

Result<Digest> Splitter::digest_of_children() {
  Digest digest;
  for (std::size_t child = 0; child < job_.route.ends.size(); ++child) {
    COBBLE_TRY(asker_.each_event(
        job_.route.partition_of_child(child, asker_.table_options.partitions),
        scan_of_child(job_.route, child), [&](const StoredEvent& event) -> Result<bool> {
          digest.add(event);
          COBBLE_TRY(digest.events % 1024 == 0 ? host_.pause() : Result<void>());
          return true;
        }));
  }
  return digest;
}

Result<void> Splitter::validate(std::int64_t now) {
  const Result<Digest> digest = digest_of_children();
  if (digest && *digest == job_.digest) {
    job_.state = SplitJob::State::completed;
    std::string route;
    job_.route.encode(route);
    return commit(nullptr,
                  {.changed = {{row::route + job_.route.bucket.row_name(), to_row(route)}}});
  }
  COBBLE_TRY(digest || digest.error().code == ErrorCode::corrupt ? Result<void>() : digest.error());
  job_.state = SplitJob::State::failed;
  job_.error = digest ? "the children's checksum is not the original's" : digest.error().message;
  job_.retry_at = now + (60 * micros_a_second << std::min(job_.failures++, 10U));
  return commit(nullptr);
}

Result<void> Splitter::verify() {
  COBBLE_TRY(catch_up());
  Digest original;
  COBBLE_TRY(read_original(beginning(), [&](const StoredEvent& event) -> Result<bool> {
    original.add(event);
    return true;
  }));
  COBBLE_ASSIGN(const Digest children, digest_of_children());
  if (original != job_.digest || children != job_.digest) {
    return fail(ErrorCode::corrupt, "the checksum of its {} is not the one that was recorded",
                original != job_.digest ? "original" : "children");
  }
  return {};
}

}  // namespace cobble::events

#include "types/events/packer.hpp"

#include "base/hash.hpp"

namespace cobble::events {

Packer::Open& Packer::open(std::uint8_t event_bucket) {
  if (const auto found = open_.find(event_bucket); found != open_.end()) {
    return found->second;
  }
  bucket_.event_bucket = event_bucket;
  if (touched != nullptr) {
    touched->push_back(bucket_.row_name());
  }
  const auto& sealed = arrangement_.generations;
  const auto seal = sealed.empty() ? sealed.end() : sealed.find(bucket_.row_name());
  const std::uint32_t generation = seal == sealed.end() ? 0 : seal->second;
  const auto emit = [this, partition = partition_of(bucket_.stem(), table_.partitions)](
                        std::string_view key, std::string_view value) {
    return emit_(partition, key, value);
  };
  return open_
      .emplace(event_bucket,
               Open{{bucket_.id, bucket_.start, settings_.bucket_s, event_bucket, generation},
                    RunCutter(bucket_.prefix(), generation, emit)})
      .first->second;
}

Result<void> Packer::add(std::string_view id, const StoredEvent& event) {
  if (open_.empty() || id != bucket_.id || event.time < bucket_.start) {
    COBBLE_TRY(finish());
    bucket_.id = id;
    bucket_.slice = slice_of(event.time, table_.events);
    settings_ = arrangement_.slices.at(bucket_.slice);
    bucket_.start =
        event.time - ((event.time - bucket_.slice) % (settings_.bucket_s * micros_a_second));
  } else if (event.time == last_.time && event.event_id == last_.event_id) {
    return {};
  } else if (precedes(event, last_)) {
    for (auto& [event_bucket, each] : open_) {
      COBBLE_TRY(each.cutter.flush());
    }
  }
  last_.time = event.time;
  last_.event_id = event.event_id;
  const std::uint32_t count = settings_.event_buckets;
  Open& into =
      open(static_cast<std::uint8_t>(count == 1 ? 0 : partition_of(event.event_id, count)));
  into.entry.events += 1;
  into.entry.bytes += event.bytes();
  return into.cutter.add(event);
}

Result<void> Packer::finish() {
  for (auto& [event_bucket, each] : open_) {
    COBBLE_TRY(each.cutter.flush());
    COBBLE_TRY(
        emit_(partition_of(bucket_.id, table_.partitions), encode_directory_key(each.entry), ""));
  }
  open_.clear();
  return {};
}

}  // namespace cobble::events

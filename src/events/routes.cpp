#include "events/routes.hpp"

#include "base/hash.hpp"
#include "base/names.hpp"
#include "base/text.hpp"

#include <charconv>

namespace cobble {
namespace {

constexpr auto mode_names = std::to_array<Named<SplitMode>>(
    {{SplitMode::off, "off"}, {SplitMode::shadow, "shadow"}, {SplitMode::on, "on"}});

std::uint64_t bucket_hash(std::string_view id, std::int64_t start, std::uint8_t event_bucket) {
  return seeded_hash(id, static_cast<std::uint64_t>(start) + event_bucket);
}

std::uint64_t filter_bits(std::uint64_t hash) {
  std::uint64_t bits = 0;
  for (unsigned shift = 40; shift < 64; shift += 6) {
    bits |= std::uint64_t{1} << ((hash >> shift) % 64);
  }
  return bits;
}

}  // namespace

std::string_view to_string(SplitMode mode) { return name_of(mode_names, mode); }

Result<SplitMode> parse_split_mode(std::string_view name) {
  return parse_name(mode_names, name, "mode");
}

namespace events {

std::uint32_t SplitRoute::partition_of_child(std::size_t child, std::uint32_t partitions) const {
  const std::size_t step = partitions > 1 ? 1 + (child % (partitions - 1)) : 0;
  return static_cast<std::uint32_t>((partition_of(bucket.stem(), partitions) + step) % partitions);
}

void SplitRoute::encode(std::string& out) const {
  put_sized(out, bucket.id);
  put_fixed(out, bucket.slice);
  put_fixed(out, bucket.start);
  put_fixed(out, bucket.event_bucket);
  put_fixed(out, split);
  put_fixed(out, generation);
  put_varint(out, ends.size());
  for (const Position& end : ends) {
    put_position(out, end.time, end.event_id);
  }
}

SplitRoute SplitRoute::decode(ByteReader& in) {
  SplitRoute route{{std::string(in.sized()), in.fixed<std::int64_t>(), in.fixed<std::int64_t>(),
                    in.fixed<std::uint8_t>()},
                   in.fixed<std::uint64_t>(),
                   in.fixed<std::uint32_t>()};
  for (std::uint64_t left = in.varint(); left > 0 && in.ok(); --left) {
    route.ends.push_back(read_position(in));
  }
  return route;
}

std::string to_row(std::string_view bytes) {
  std::string text;
  append_base64(text, bytes);
  return text;
}

std::string from_row(std::string_view text) {
  auto bytes = from_base64(text);
  return bytes ? std::move(*bytes) : "";
}

Routes::Routes(const StateRows& published) {
  for (const auto& [name, value] : published) {
    if (name == row::mode) {
      const auto named = parse_split_mode(value);
      mode = named ? *named : SplitMode::off;
    } else if (name == row::split_bytes) {
      std::from_chars(value.data(), value.data() + value.size(), split_bytes);
    } else if (name.starts_with(row::block)) {
      blocked_.insert(name.substr(row::block.size()));
    } else if (name.starts_with(row::route)) {
      const std::string bytes = from_row(value);
      ByteReader in(bytes);
      // One that cannot be read leaves the original in use.
      if (SplitRoute route = SplitRoute::decode(in); in.finished() && !route.ends.empty()) {
        const std::uint64_t hash =
            bucket_hash(route.bucket.id, route.bucket.start, route.bucket.event_bucket);
        routes_.emplace(hash, std::move(route));
      }
    }
  }
  filter_.resize((routes_.size() / 4) + 1);
  for (const auto& [hash, route] : routes_) {
    filter_[hash % filter_.size()] |= filter_bits(hash);
  }
}

bool Routes::is_blocked(std::string_view id) const { return blocked_.contains(id); }

const SplitRoute* Routes::find(std::string_view id, std::int64_t start,
                               std::uint8_t event_bucket) const {
  const std::uint64_t hash = bucket_hash(id, start, event_bucket);
  if ((~filter_[hash % filter_.size()] & filter_bits(hash)) != 0) {
    return nullptr;
  }
  for (auto [each, end] = routes_.equal_range(hash); each != end; ++each) {
    const Bucket& bucket = each->second.bucket;
    if (bucket.id == id && bucket.start == start && bucket.event_bucket == event_bucket) {
      return &each->second;
    }
  }
  return nullptr;
}

}  // namespace events
}  // namespace cobble

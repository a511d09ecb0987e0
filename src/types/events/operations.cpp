#include "types/events/operations.hpp"

#include "base/errors.hpp"
#include "base/json_member.hpp"

namespace cobble::events {
namespace {

Error malformed_reply() {
  return fail(ErrorCode::unavailable, "a node's reply about events is malformed");
}

std::string one_spelling(std::string_view json) {
  if (json.starts_with('"') && json.contains('\\')) {
    const auto text = JsonReader(json).string();
    return text ? json_string(*text) : std::string(json);
  }
  std::string compact;
  append_compact_json(compact, json);
  return compact;
}

}  // namespace

std::string DirectoryQuery::encode() const {
  std::string out(1, directory_letter);
  put_sized(out, prefix);
  put_sized(out, from);
  put_fixed(out, until);
  put_varint(out, events);
  put_fixed(out, time_buckets);
  return out;
}

Result<DirectoryReply> DirectoryReply::decode(std::string_view bytes) {
  ByteReader in(bytes);
  DirectoryReply reply{.more = in.varint() != 0};
  while (!in.rest().empty()) {
    const auto entry = decode_directory_key(in.sized());
    if (!entry) {
      return malformed_reply();
    }
    reply.entries.push_back(*entry);
  }
  return in.ok() ? Result(std::move(reply)) : malformed_reply();
}

void Scan::encode(std::string& out) const {
  put_sized(out, prefix);
  put_varint(out, is_child ? 1 : 0);
  put_fixed(out, least_generation);
  put_fixed(out, most_generation);
  put_position(out, from.time, from.event_id);
  put_fixed(out, until);
  put_sized(out, filter);
  put_fixed(out, static_cast<std::uint8_t>(goal));
  put_sized(out, distinct);
  for (const std::uint64_t most : {events, bytes, lookahead}) {
    put_varint(out, most);
  }
}

Scan Scan::decode(ByteReader& in) {
  return {std::string(in.sized()),
          in.varint() != 0,
          in.fixed<std::uint32_t>(),
          in.fixed<std::uint32_t>(),
          read_position(in),
          in.fixed<std::int64_t>(),
          std::string(in.sized()),
          Goal{in.fixed<std::uint8_t>()},
          std::string(in.sized()),
          in.varint(),
          in.varint(),
          in.varint()};
}

std::string ScanReply::encode() const {
  std::string out;
  out.reserve(payload.size() + 64);
  put_fixed(out, static_cast<std::uint8_t>(outcome));
  put_position(out, reached.time, reached.event_id);
  put_varint(out, count);
  put_varint(out, bytes_read);
  out += payload;
  return out;
}

Result<ScanReply> ScanReply::decode(std::string_view bytes) {
  ByteReader in(bytes);
  ScanReply reply{Outcome{in.fixed<std::uint8_t>()}, read_position(in), in.varint(), in.varint(),
                  in.rest()};
  return in.ok() && reply.outcome <= Outcome::absent ? Result(std::move(reply)) : malformed_reply();
}

Result<Filter> Filter::parse(std::string_view json) {
  Filter filter;
  JsonReader reader(json.empty() ? "{}" : json);
  const Result<void> read = reader.members([&](std::string_view name) -> Result<void> {
    std::string& value = filter.wanted_.emplace_back(name, "").second;
    COBBLE_ASSIGN(const std::string_view raw, reader.raw());
    value = one_spelling(raw);
    return {};
  });
  const Result<void> whole = read ? reader.finish() : read;
  return whole ? Result(std::move(filter)) : whole.error().within("the filter");
}

bool Filter::matches(std::string_view items) const {
  return std::ranges::all_of(
      wanted_, [&](const auto& item) { return item_value(items, item.first) == item.second; });
}

std::string item_value(std::string_view items, std::string_view name) {
  if (const std::string_view value = json_member(items, name); !value.empty()) {
    return one_spelling(value);
  }
  const std::size_t dot = name.find('.');
  const std::string_view inner =
      dot == std::string_view::npos ? "" : json_member(items, name.substr(0, dot));
  return inner.empty() ? "" : item_value(inner, name.substr(dot + 1));
}

Result<void> check_distinct(std::size_t count, std::uint64_t bytes) {
  if (count > max_distinct_values || bytes > max_page_bytes) {
    return fail(ErrorCode::too_large,
                "the item has too many distinct values; the limit is {}, and {} MiB",
                max_distinct_values, max_page_bytes / mebibyte);
  }
  return {};
}

}  // namespace cobble::events

#include "types/events/layout.hpp"

#include <cobble/keys.hpp>

#include "base/errors.hpp"
#include "base/text.hpp"

#include <bit>

namespace cobble::events {
namespace {

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63U;
constexpr char end_of_id = '\xff';  // An inverted NUL, which no event ID has.

Result<void> check_text(std::string_view what, std::string_view text, std::size_t most) {
  if (text.empty() || text.size() > most || text.contains('\0') || !is_utf8(text)) {
    return fail(ErrorCode::invalid_key, "{} is 1 to {} bytes of text, and {} is not", what, most,
                quote(text));
  }
  return {};
}

}  // namespace

void put_position(std::string& out, std::int64_t time, std::string_view event_id) {
  put_fixed(out, time);
  put_sized(out, event_id);
}

Position read_position(ByteReader& in) {
  return {std::clamp(in.fixed<std::int64_t>(), dawn, beginning().time), std::string(in.sized())};
}

void put_rising(std::string& out, std::int64_t time) {
  put_ordered(out, static_cast<std::uint64_t>(time) ^ sign_bit);
}

void put_falling(std::string& out, std::int64_t time) { put_rising(out, ~time); }

std::int64_t read_falling(ByteReader& in) {
  return ~static_cast<std::int64_t>(in.ordered<std::uint64_t>() ^ sign_bit);
}

void put_ordered_id(std::string& out, std::string_view event_id) {
  const std::size_t start = out.size();
  out.append(event_id).push_back('\0');
  std::for_each(out.begin() + static_cast<std::ptrdiff_t>(start), out.end(),
                [](char& letter) { letter = static_cast<char>(~letter); });
}

std::string read_ordered_id(ByteReader& in) {
  std::string id(in.bytes(in.rest().find(end_of_id)));
  in.bytes(1);
  std::ranges::for_each(id, [](char& letter) { letter = static_cast<char>(~letter); });
  return id;
}

std::int64_t slice_of(std::int64_t time, const EventOptions& options) {
  const std::int64_t width = options.slice.count() * micros_a_second;
  return time - (((time % width) + width) % width);
}

std::int64_t horizon(const EventOptions& options, std::int64_t now) {
  return options.retention ? slice_of(now - (options.retention->count() * micros_a_second), options)
                           : dawn;
}

std::string slice_prefix(std::int64_t slice) {
  std::string key = "e";
  put_rising(key, slice);
  return key;
}

std::string id_prefix(std::int64_t slice, std::string_view id) {
  std::string key = slice_prefix(slice);
  put_sized(key, id);
  return key;
}

std::string directory_prefix(std::string_view id) {
  std::string key = "d";
  put_sized(key, id);
  return key;
}

std::string row_prefix(std::int64_t slice, std::optional<std::string_view> id) {
  return fmt::format("{}/{}", slice / micros_a_second, id ? page_key(*id) + '/' : "");
}

std::string Bucket::stem() const {
  std::string key = id_prefix(slice, id);
  put_rising(key, start);
  return key += static_cast<char>(event_bucket);
}

std::string Bucket::split_prefix(std::uint64_t split) const {
  std::string key = stem() + '\1';
  put_ordered(key, split);
  return key;
}

std::string Bucket::child_prefix(std::uint64_t split, std::size_t child) const {
  return split_prefix(split) + static_cast<char>(child);
}

std::string Bucket::row_name() const {
  return fmt::format("{}{}/{}", row_prefix(slice, id), start / micros_a_second, event_bucket);
}

std::string encode_run_key(const RunKey& run) {
  std::string key(run.prefix);
  put_ordered(key, run.generation);
  key += static_cast<char>(
      (std::bit_width(static_cast<std::uint64_t>(run.first.time - run.last.time)) + 2) / 3);
  for (const Position* const end : {&run.first, &run.last}) {
    put_falling(key, end->time);
    put_ordered_id(key, end->event_id);
  }
  put_ordered(key, run.count);
  put_ordered(key, run.bytes);
  return key;
}

std::optional<RunKey> decode_run_key(std::string_view key) {
  ByteReader in(key);
  const bool is_data = in.bytes(9).starts_with('e');
  in.sized();
  in.bytes(9);
  in.bytes(in.fixed<std::uint8_t>() == 0 ? 0 : 9);
  RunKey run{key.substr(0, key.size() - in.rest().size()),
             in.ordered<std::uint32_t>(),
             in.fixed<std::uint8_t>(),
             {read_falling(in), read_ordered_id(in)},
             {read_falling(in), read_ordered_id(in)},
             in.ordered<std::uint32_t>(),
             in.ordered<std::uint32_t>()};
  return is_data && in.ok() ? std::optional(std::move(run)) : std::nullopt;
}

std::string encode_directory_key(const DirectoryKey& entry) {
  std::string key = directory_prefix(entry.id);
  put_falling(key, entry.start);
  put_ordered(key, entry.width_s);
  put_fixed(key, entry.event_bucket);
  put_ordered(key, entry.generation);
  put_varint(key, entry.events);
  put_varint(key, entry.bytes);
  return key;
}

std::optional<DirectoryKey> decode_directory_key(std::string_view key) {
  ByteReader in(key);
  const bool is_directory = in.bytes(1) == "d";
  const DirectoryKey entry{in.sized(),
                           std::clamp(read_falling(in), 2 * dawn, beginning().time),
                           in.ordered<std::uint32_t>(),
                           in.fixed<std::uint8_t>(),
                           in.ordered<std::uint32_t>(),
                           in.varint(),
                           in.varint()};
  return is_directory && in.ok() ? std::optional(entry) : std::nullopt;
}

Result<void> RunCutter::add(const StoredEvent& event) {
  if (key_.count++ == 0) {
    key_.first = {event.time, std::string(event.event_id)};
  }
  key_.last.time = event.time;
  key_.last.event_id = event.event_id;
  run_.add(event);
  return run_.bytes().size() >= run_bytes ? flush() : Result<void>();
}

Result<void> RunCutter::flush() {
  if (key_.count == 0) {
    return {};
  }
  key_.prefix = prefix_;
  key_.bytes = static_cast<std::uint32_t>(run_.bytes().size());
  COBBLE_TRY(emit_(encode_run_key(key_), run_.bytes()));
  key_.count = 0;
  run_ = {};
  return {};
}

Result<void> check_id(std::string_view id) { return check_text("an ID", id, max_id_bytes); }

Result<void> check_event(const Event& event, const EventOptions& options, std::int64_t now) {
  COBBLE_TRY(check_id(event.id));
  COBBLE_TRY(check_text("an event ID", event.event_id, max_event_id_bytes));
  if (event.time < earliest_time || event.time > latest_time) {
    return fail(ErrorCode::invalid_value, "its time is not within the years 0 to 9999");
  }
  if (event.items.size() > max_items_bytes) {
    return fail(ErrorCode::too_large, "its items have {} bytes; the limit is {}",
                event.items.size(), max_items_bytes);
  }
  if (options.accept_limit &&
      event.time < EventTime(std::chrono::microseconds(now)) - *options.accept_limit) {
    return fail(ErrorCode::invalid_value,
                "it is late: {} is before the table's accept limit of {} s", time_text(event.time),
                options.accept_limit->count());
  }
  return {};
}

}  // namespace cobble::events

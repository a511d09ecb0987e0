// Events over HTTP: the server's side.
#include "events/messages.hpp"
#include "wire/client_side.hpp"

#include <fmt/ranges.h>

#include <array>

namespace cobble::protocol {

using namespace events;

namespace {

using Steady = std::chrono::steady_clock;

Result<void> read_time(JsonReader& json, std::optional<EventTime>& time) {
  std::string scratch;
  const JsonKind kind = json.peek();
  COBBLE_ASSIGN(const std::string_view text,
                kind == JsonKind::string ? json.string(scratch) : json.raw());
  if (kind != JsonKind::null) {
    COBBLE_ASSIGN(time, parse_time(text));
  }
  return {};
}

Field time_field(std::string_view name, std::optional<EventTime>& time) {
  return {name, [&time](JsonReader& json) { return read_time(json, time); }};
}

struct Question {
  std::string table{default_table};
  EventRange range{};
  Paging paging{};
  std::optional<bool> count{};
  std::optional<std::string> distinct{};
};

Result<Question> parse_question(std::string_view body, bool is_aggregate) {
  Question question;
  EventRange& range = question.range;
  std::optional<std::uint64_t> deadline_ms;
  std::optional<WriteToken> after;
  std::optional<std::string> page_token;
  const std::array fields{field("count", question.count),
                          field("distinct", question.distinct),
                          field("table", question.table),
                          field("id", range.id),
                          time_field("start", range.start),
                          time_field("end", range.end),
                          Field{"filter",
                                [&](JsonReader& json) -> Result<void> {
                                  COBBLE_ASSIGN(const std::string_view filter, json.raw());
                                  range.filter = filter == "null" || filter == "{}" ? "" : filter;
                                  return {};
                                }},
                          field("deadline_ms", deadline_ms),
                          field("after", after),
                          field("page_size", question.paging.page_size),
                          field("page_bytes", question.paging.page_bytes),
                          field("limit", question.paging.limit),
                          field("page_token", page_token)};
  const std::span<const Field> all = fields;
  COBBLE_TRY(read_message(body, is_aggregate ? all.first(9) : all.subspan(2), Unknown::refuse));
  if (deadline_ms) {
    range.deadline = std::chrono::milliseconds(std::min<std::uint64_t>(*deadline_ms, INT32_MAX));
  }
  range.after = after.value_or(WriteToken{});
  question.paging.page_token = page_token.value_or("");
  return question;
}

std::string time_taken(Steady::time_point began) {
  return fmt::format(R"("time_taken_ms":{:.3f}}})",
                     std::chrono::duration<double, std::milli>(Steady::now() - began).count());
}

std::string page_to_json(const EventPage& page, Steady::time_point began) {
  std::string json = R"({"events":[)";
  std::size_t bytes = 256;
  for (const Event& event : page.events) {
    bytes += event.id.size() + event.event_id.size() + event.items.size() + 80;
  }
  json.reserve(bytes);
  for (const Event& event : page.events) {
    append_json(&event == page.events.data() ? json : json += ',', event);
  }
  json += page.next_page_token.empty()
              ? "],"
              : fmt::format(R"(],"next_page_token":"{}",)", page.next_page_token);
  json.append(page.partial ? R"("partial":true,)" : R"("partial":false,)")
      .append(time_taken(began));
  return json;
}

std::string page_to_bytes(const EventPage& page) {
  RunWriter run;
  std::size_t bytes = 256;
  for (const Event& event : page.events) {
    bytes += event.event_id.size() + event.items.size() + 16;
  }
  run.bytes().reserve(bytes);
  put_sized(run.bytes(), page.next_page_token);
  put_varint(run.bytes(), page.partial ? 1 : 0);
  put_varint(run.bytes(), page.events.size());
  for (const Event& event : page.events) {
    run.add({{event.time.time_since_epoch().count(), event.event_id}, event.items});
  }
  return std::move(run.bytes());
}

EventsReply reply_with(const EventPage& page, std::string_view action, Steady::time_point began) {
  return {.is_json = action == "read",
          .body = action == "read" ? page_to_json(page, began) : page_to_bytes(page)};
}

class WriteParser {
 public:
  Result<void> parse(std::string_view body) {
    bool given = false;
    const std::array fields{field("table", table), field("async", buffered),
                            Field{"events", [&](JsonReader& json) {
                                    given = true;
                                    return json.elements([&] { return read_event(json); });
                                  }}};
    COBBLE_TRY(read_message(body, fields, Unknown::refuse));
    return given ? Result<void>() : fail(ErrorCode::invalid_argument, R"(a write needs "events")");
  }

  std::string table{default_table};
  bool buffered = false;
  std::vector<Event> events;

 private:
  Result<void> read_event(JsonReader& json) {
    if (events.size() == max_records_per_write) {
      return fail(ErrorCode::too_large, "too many events; the limit is {} a write",
                  max_records_per_write);
    }
    events.emplace_back();
    time_.reset();
    Result<void> read = read_fields(json, fields_, Unknown::refuse);
    if (read && (!time_ || events.back().id.empty() || events.back().event_id.empty())) {
      read = fail(ErrorCode::invalid_argument, R"(it needs "id", "time" and "event_id")");
    }
    events.back().time = time_.value_or(EventTime());
    return read ? read : read.error().within(fmt::format("event {}", events.size()));
  }

  Field text(std::string_view name, std::string_view Event::* member) {
    return {name, [this, member](JsonReader& json) -> Result<void> {
              COBBLE_ASSIGN(events.back().*member,
                            member == &Event::items ? json.raw() : strings_.read_string(json));
              return {};
            }};
  }

  StringStore strings_;
  std::optional<EventTime> time_;
  const std::array<Field, 4> fields_{text("id", &Event::id), time_field("time", time_),
                                     text("event_id", &Event::event_id),
                                     text("items", &Event::items)};
};

std::string encode_arrangement(const Arrangement& arrangement) {
  std::string out;
  put_varint(out, arrangement.slices.size());
  for (const auto& [slice, settings] : arrangement.slices) {
    put_fixed(out, slice);
    put_fixed(out, settings.bucket_s);
    put_fixed(out, settings.event_buckets);
  }
  for (const auto& [bucket, generation] : arrangement.generations) {
    put_sized(out, bucket);
    put_fixed(out, generation);
  }
  return out;
}

Result<Events> events_of(const Database& database, std::string_view name) {
  COBBLE_ASSIGN(const Table table, database.table(name));
  return table.events();
}

template <typename Report>
Result<EventsReply> json_of(const Result<Report>& report) {
  COBBLE_TRY(report);
  if constexpr (std::is_void_v<Report>) {
    return EventsReply{.body = "{}"};
  } else {
    return EventsReply{.body = to_json(*report)};
  }
}

Result<EventsReply> answer_question(const Database& database, std::string_view action,
                                    std::string_view body) {
  const Steady::time_point began = Steady::now();
  COBBLE_ASSIGN(const Question question, parse_question(body, action == "aggregate"));
  COBBLE_ASSIGN(const Events events, events_of(database, question.table));
  if (action != "aggregate") {
    COBBLE_ASSIGN(const EventPage page, events.read(question.range, question.paging));
    return reply_with(page, action, began);
  }
  COBBLE_ASSIGN(const EventAggregate found,
                events.aggregate(question.range, question.distinct.value_or("")));
  return EventsReply{
      .body = fmt::format(
          "{{{}{}{}",
          question.count.value_or(!question.distinct) ? fmt::format(R"("count":{},)", found.count)
                                                      : "",
          question.distinct ? fmt::format(R"("distinct":[{}],)", fmt::join(found.distinct, ","))
                            : "",
          time_taken(began))};
}

Result<EventsReply> answer_write(const Database& database, std::string_view body) {
  const Steady::time_point began = Steady::now();
  WriteParser write;
  COBBLE_TRY(write.parse(body));
  COBBLE_ASSIGN(const Events events, events_of(database, write.table));
  if (write.buffered) {
    COBBLE_TRY(events.write_buffered(write.events));
    return EventsReply{.status = 202, .body = '{' + time_taken(began)};
  }
  COBBLE_ASSIGN(const WriteToken token, events.write(write.events));
  return EventsReply{.body = fmt::format(R"({{"token":"{}",{})", static_cast<std::uint64_t>(token),
                                         time_taken(began))};
}

Result<EventsReply> answer_arrange(const Database& database, std::string_view body) {
  ByteReader in(body);
  const std::string table(in.sized());
  COBBLE_ASSIGN(const Events events, events_of(database, table));
  std::set<std::int64_t> slices;
  while (!in.rest().empty()) {
    slices.insert(in.fixed<std::int64_t>());
  }
  COBBLE_ASSIGN(const Arrangement arrangement,
                EventsAccess::service(events).arrange(table, slices));
  return EventsReply{.is_json = false, .body = encode_arrangement(arrangement)};
}

}  // namespace

Result<EventsReply> answer_events(const Database& database, std::string_view action,
                                  std::string_view body) {
  if (action == "read" || action == "page" || action == "aggregate") {
    return answer_question(database, action, body);
  }
  if (action == "write" || action == "arrange") {
    return action == "write" ? answer_write(database, body) : answer_arrange(database, body);
  }
  COBBLE_ASSIGN(const auto words,
                parse_message<EventWords>(body.empty() ? "{}" : body, Unknown::refuse));
  COBBLE_ASSIGN(const Events events, events_of(database, words.table));
  if (action == "delete") {
    return json_of(events.erase(words.id));
  }
  if (action == "block" || action == "unblock") {
    return json_of(events.set_blocked(words.id, action == "block"));
  }
  if (action == "mode") {
    COBBLE_ASSIGN(const SplitMode mode, parse_split_mode(words.mode));
    return json_of(events.set_split_mode(mode, words.split_bytes));
  }
  if (action == "tune") {
    return json_of(events.tune());
  }
  return action == "verify" ? json_of(events.verify()) : json_of(events.splits());
}

std::optional<EventsReply> answer_events_at_once(const Database& database, std::string_view action,
                                                 std::string_view body) {
  const Steady::time_point began = Steady::now();
  if ((action != "read" && action != "page") || body.size() > 8 * kibibyte) {
    return std::nullopt;
  }
  const Result<Question> question = parse_question(body, false);
  const Result<Events> events = question ? events_of(database, question->table) : question.error();
  const auto page = events ? EventsAccess::service(*events).read_cached(
                                 question->table, question->range, question->paging)
                           : std::nullopt;
  return page ? std::optional(reply_with(*page, action, began)) : std::nullopt;
}

void append_json(std::string& out, const Event& event) {
  append_json_string(out += R"({"id":)", event.id);
  append_time(out += R"(,"time":")", event.time);
  append_json_string(out += R"(","event_id":)", event.event_id);
  out.append(R"(,"items":)").append(event.items) += '}';
}

std::string to_json(const SplitsReport& report) { return write_message(report); }
std::string to_json(const TuneReport& report) { return write_message(report); }

}  // namespace cobble::protocol

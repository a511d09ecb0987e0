// Events over HTTP: the client's side.
#include "events/messages.hpp"
#include "wire/client_side.hpp"

#include <array>

namespace cobble::protocol {
namespace {

using namespace events;

/// Without its closing brace.
std::string question_start(std::string_view table, const EventRange& range) {
  std::string json = fmt::format(R"({{"table":"{}","id":{})", table, json_string(range.id));
  const auto add_time = [&json](std::string_view name, std::optional<EventTime> time) {
    if (time && *time <= latest_time) {
      json += fmt::format(R"(,"{}":"{}")", name, time_text(std::max(*time, earliest_time)));
    }
  };
  add_time("start",
           range.start ? std::optional(std::min(*range.start, latest_time)) : std::nullopt);
  add_time("end", range.end);
  json += range.filter.empty() ? "" : R"(,"filter":)" + range.filter;
  json += range.deadline ? fmt::format(R"(,"deadline_ms":{})",
                                       std::max<std::int64_t>(range.deadline->count(), 0))
                         : "";
  json += range.after == WriteToken{}
              ? ""
              : fmt::format(R"(,"after":"{}")", static_cast<std::uint64_t>(range.after));
  return json;
}

Result<EventPage> page_from_bytes(std::string bytes, const std::string& id) {
  const auto owned =
      std::make_shared<const std::pair<std::string, std::string>>(id, std::move(bytes));
  ByteReader in(owned->second);
  EventPage page{
      .next_page_token = std::string(in.sized()), .partial = in.varint() != 0, .owner = owned};
  page.events.reserve(std::min<std::uint64_t>(in.varint(), max_page_events));
  RunReader run(in.rest());
  while (run.advance()) {
    page.events.push_back({owned->first, EventTime(std::chrono::microseconds(run.event.time)),
                           run.event.event_id, run.event.items});
  }
  return in.ok() && run.ok() ? Result(std::move(page))
                             : fail(ErrorCode::unavailable, "the server's page is malformed");
}

class RemoteEvents final : public EventService {
 public:
  explicit RemoteEvents(EventsPost post) : post_(std::move(post)) {}

  Result<WriteToken> write(const std::string& table, std::span<const Event> events,
                           Durability durability) override {
    std::string json = fmt::format(R"({{"table":"{}","async":{},"events":[)", table,
                                   durability == Durability::buffered);
    for (const Event& event : events) {
      COBBLE_TRY(check_event(event, {}, 0));
      COBBLE_TRY(validate_json(event.items));
      append_json(&event == events.data() ? json : json += ',', event);
    }
    COBBLE_ASSIGN(const std::string reply,
                  post_("write", std::move(json += "]}"), EventsCall::change));
    return parse_report<WriteToken>(reply);
  }

  Result<EventPage> read(const std::string& table, const EventRange& range,
                         const Paging& paging) override {
    COBBLE_TRY(check(range));
    std::string json =
        question_start(table, range) +
        fmt::format(R"(,"page_size":{},"page_bytes":{},"limit":{},"page_token":{}}})",
                    paging.page_size, paging.page_bytes, MessageWriter::text(paging.limit),
                    json_text(paging.page_token));
    COBBLE_ASSIGN(std::string reply, post_("page", std::move(json), EventsCall::read));
    return page_from_bytes(std::move(reply), range.id);
  }

  Result<EventAggregate> aggregate(const std::string& table, const EventRange& range,
                                   std::string_view distinct) override {
    COBBLE_TRY(check(range));
    const std::string json =
        question_start(table, range) + R"(,"count":true)" +
        (distinct.empty() ? "}" : R"(,"distinct":)" + json_text(distinct) + '}');
    COBBLE_ASSIGN(const std::string reply, post_("aggregate", json, EventsCall::long_job));
    EventAggregate found;
    const std::array fields{field("count", found.count),
                            Field{"distinct", [&](JsonReader& in) {
                                    return in.elements([&]() -> Result<void> {
                                      COBBLE_ASSIGN(found.distinct.emplace_back(), in.raw());
                                      return {};
                                    });
                                  }}};
    COBBLE_TRY(read_message(reply, fields, Unknown::skip));
    return found;
  }

  Result<WriteToken> erase(const std::string& table, std::string_view id) override {
    COBBLE_TRY(check_id(id));
    COBBLE_ASSIGN(const std::string reply,
                  tell("delete", {table, std::string(id)}, EventsCall::change));
    return parse_report<WriteToken>(reply);
  }
  Result<void> set_blocked(const std::string& table, std::string_view id, bool blocked) override {
    COBBLE_TRY(check_id(id));
    COBBLE_TRY(tell(blocked ? "block" : "unblock", {table, std::string(id)}, EventsCall::change));
    return {};
  }
  Result<TuneReport> tune(const std::string& table) override {
    COBBLE_ASSIGN(const std::string reply, tell("tune", {table}, EventsCall::long_job));
    return parse_message<TuneReport>(reply, Unknown::skip);
  }
  Result<SplitsReport> splits(const std::string& table) override {
    COBBLE_ASSIGN(const std::string reply, tell("splits", {table}, EventsCall::read));
    return parse_message<SplitsReport>(reply, Unknown::skip);
  }
  Result<void> set_split_mode(const std::string& table, SplitMode mode,
                              std::optional<std::uint64_t> split_bytes) override {
    COBBLE_TRY(
        tell("mode", {table, "", std::string(to_string(mode)), split_bytes}, EventsCall::change));
    return {};
  }
  Result<VerifyReport> verify(const std::string& table) override {
    COBBLE_ASSIGN(const std::string reply, tell("verify", {table}, EventsCall::long_job));
    return parse_report<VerifyReport>(reply);
  }

  Result<Arrangement> arrange(const std::string& table,
                              const std::set<std::int64_t>& slices) override {
    std::string request;
    put_sized(request, table);
    for (const std::int64_t slice : slices) {
      put_fixed(request, slice);
    }
    COBBLE_ASSIGN(const std::string reply,
                  post_("arrange", std::move(request), EventsCall::long_job));
    ByteReader in(reply);
    Arrangement arrangement;
    for (std::uint64_t left = in.varint(); left > 0 && in.ok(); --left) {
      SliceSettings& settings = arrangement.slices[in.fixed<std::int64_t>()];
      settings = {std::max(in.fixed<std::uint32_t>(), 1U), std::max(in.fixed<std::uint32_t>(), 1U)};
    }
    while (!in.rest().empty()) {
      std::uint32_t& generation = arrangement.generations[std::string(in.sized())];
      generation = in.fixed<std::uint32_t>();
    }
    return in.ok() ? Result(std::move(arrangement))
                   : fail(ErrorCode::unavailable, "the server's slices are malformed");
  }

 private:
  /// These go into a request as they are.
  static Result<void> check(const EventRange& range) {
    COBBLE_TRY(check_id(range.id));
    return range.filter.empty() ? Result<void>() : validate_json(range.filter);
  }

  Result<std::string> tell(std::string_view action, const EventWords& words, EventsCall call) {
    return post_(action, write_message(words), call);
  }

  EventsPost post_;
};

}  // namespace
}  // namespace cobble::protocol

std::unique_ptr<cobble::EventService> cobble::make_remote_events(EventsPost post) {
  return std::make_unique<protocol::RemoteEvents>(std::move(post));
}

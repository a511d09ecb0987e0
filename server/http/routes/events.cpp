// Events tables.
#include <cobble/events.hpp>

#include "http/route_table.hpp"

namespace cobble::server::http {
namespace {

std::string_view action_of(const Request& request) {
  return std::string_view(request.head.target).substr(std::size("/events"));
}

Response response_with(protocol::EventsReply reply) {
  Response response = reply.is_json ? json_response(std::move(reply.body))
                                    : Response{.content_type = bytes_media_type,
                                               .body = protocol::Body(std::move(reply.body))};
  response.status = reply.status;
  return response;
}

Result<Response> handle_events_request(const Request& request) {
  COBBLE_ASSIGN(auto reply,
                protocol::answer_events(request.database, action_of(request), request.body));
  return response_with(std::move(reply));
}

Result<void> answer_at_once(const Request& request, Exchange& exchange) {
  if (auto reply =
          protocol::answer_events_at_once(request.database, action_of(request), request.body)) {
    exchange.respond(response_with(std::move(*reply)));
  } else {
    exchange.hand_over(Lane::read, [&request] { return handle_events_request(request); });
  }
  return {};
}

Route make_events_route(std::string_view path, Lane lane, std::string_view summary,
                        std::string_view example,
                        std::string_view response_type = json_media_type) {
  return {.method = "POST",
          .path = path,
          .permission =
              lane == Lane::read || lane == Lane::report ? Permission::read : Permission::write,
          .handler = lane == Lane::read ? Handler(Immediate{answer_at_once})
                                        : Blocking{lane, handle_events_request},
          .max_body_bytes = path == "/events/write" || example.empty() ? any_size : mebibyte,
          .summary = summary,
          .request_type = example.empty() ? bytes_media_type : json_media_type,
          .example = example,
          .response_type = response_type};
}

}  // namespace

Routes event_routes() {
  constexpr std::string_view table = R"({"table":"clicks"})";
  constexpr std::string_view id = R"({"table":"clicks","id":"profile:123"})";
  return {
      make_events_route(
          "/events/write", Lane::write, "Store events, all or none",
          R"({"table":"clicks","events":[{"id":"profile:123","time":"2027-01-01T00:00:00.123Z",)"
          R"("event_id":"e1","items":{"k":"v"}}]})"),
      make_events_route("/events/read", Lane::read, "Read a page of an ID's events, newest first",
                        R"({"table":"clicks","id":"profile:123","page_size":100})"),
      make_events_route("/events/page", Lane::read,
                        "The same, answered in the binary form of the C++ client", id,
                        bytes_media_type),
      make_events_route("/events/aggregate", Lane::read,
                        "Count an ID's events, and list an item's values",
                        R"({"table":"clicks","id":"profile:123","count":true,"distinct":"k"})"),
      make_events_route("/events/delete", Lane::write, "Erase an ID", id),
      make_events_route("/events/block", Lane::write, "Refuse reads and writes of an ID", id),
      make_events_route("/events/unblock", Lane::write, "Undo that", id),
      make_events_route("/events/splits", Lane::report, "List the splits of wide buckets", table),
      make_events_route("/events/mode", Lane::write, "Choose whether reads use the splits",
                        R"({"table":"clicks","mode":"shadow"})"),
      make_events_route("/events/tune", Lane::maintenance,
                        "Expire, split and choose future buckets now", table),
      make_events_route("/events/verify", Lane::maintenance,
                        "Compare the splits with their originals", table),
      make_events_route("/events/arrange", Lane::write,
                        "Begin the slices of an import by the C++ client", "", bytes_media_type),
  };
}

}  // namespace cobble::server::http

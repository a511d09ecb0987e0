// The steps of a backup, whose files the client copies.
#include "http/route_table.hpp"

#include <fmt/format.h>

namespace cobble::server::http {
namespace {

Result<Response> begin_snapshot(const Request& request) {
  COBBLE_ASSIGN(const HeldSnapshot held, request.database.begin_snapshot());
  return json_response(
      fmt::format(R"({{"id":{},"manifest":{}}})", protocol::json_text(held.id), held.manifest));
}

Result<Response> read_snapshot(const Request& request) {
  COBBLE_ASSIGN(const std::uint64_t offset, parse_number(request.parameters[2], "an offset"));
  COBBLE_ASSIGN(std::string piece, request.database.read_snapshot(request.parameters[0],
                                                                  request.parameters[1], offset));
  return Response{.content_type = bytes_media_type, .body = protocol::Body(std::move(piece))};
}

Result<Response> end_snapshot(const Request& request) {
  return report(request.database.end_snapshot(request.parameters[0]));
}

}  // namespace

Routes snapshot_routes() {
  return {
      {.method = "POST",
       .path = "/snapshots",
       .handler = Blocking{Lane::write, begin_snapshot},
       .summary = "List the store's files as they are now, and keep them for a backup"},
      {.method = "GET",
       .path = "/snapshots/{snapshot}/objects/{object}/{offset}",
       .handler = Blocking{Lane::upload, read_snapshot},
       .summary = "Read up to 1 MiB of one of those files",
       .response_type = bytes_media_type},
      {.method = "DELETE",
       .path = "/snapshots/{snapshot}",
       .handler = Blocking{Lane::write, end_snapshot},
       .summary = "Let go of a snapshot's files"},
  };
}

}  // namespace cobble::server::http

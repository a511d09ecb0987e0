// Pillar's documents and subsets. All need the token that writes, but for the status: Pillar also
// holds what is not to be served.
#include <cobble/pillar.hpp>

#include "http/route_table.hpp"

namespace cobble::server::http {
namespace {

Result<Response> handle_pillar_request(const Request& request) {
  const std::string_view action =
      std::string_view(request.head.target).substr(std::size("/pillar"));
  COBBLE_ASSIGN(std::string reply,
                protocol::answer_pillar(request.database.pillar(), action, request.body,
                                        request.services.options.feed_roots,
                                        request.services.stopping.get_token()));
  return json_response(std::move(reply));
}

Route make_pillar_route(std::string_view path, Lane lane, std::string_view summary,
                        std::string_view example, std::string_view type = json_media_type) {
  return {.method = "POST",
          .path = path,
          .handler = Blocking{lane, handle_pillar_request},
          .max_body_bytes = lane == Lane::upload ? any_size : mebibyte,
          .summary = summary,
          .request_type = type,
          .example = example};
}

}  // namespace

Routes pillar_routes() {
  constexpr std::string_view url = R"({"url":"https://example.org/a"})";
  return {
      make_pillar_route(
          "/pillar/documents", Lane::upload, "Merge updates of documents, and set bad ones aside",
          R"({"documents":[{"url":"https://example.org/a","fetched_at":"2027-01-01T00:00:00Z",)"
          R"("chunks":{"v1":["first passage"]}}]})"),
      make_pillar_route("/pillar/batch", Lane::upload,
                        "The same, in the binary form of the C++ client", "", bytes_media_type),
      make_pillar_route("/pillar/position", Lane::report, "How far a load or a backfill has come",
                        "", bytes_media_type),
      make_pillar_route("/pillar/scan", Lane::upload,
                        "Read documents in the order of their keys, for a backfill",
                        R"({"after":"","end":"g","limit":256})"),
      make_pillar_route("/pillar/get", Lane::report, "Read one document", url),
      make_pillar_route("/pillar/block", Lane::write, "Keep a document out of every subset", url),
      make_pillar_route("/pillar/unblock", Lane::write, "Undo that", url),
      make_pillar_route("/pillar/subsets/set", Lane::import, "Make or change a subset",
                        R"({"name":"hot","where":"metadata.rank >= 0.5","table":"pages"})"),
      make_pillar_route("/pillar/deliver", Lane::import, "Deliver the queue now",
                        R"({"drain":true})"),
      make_pillar_route("/pillar/rebuild", Lane::import, "Publish a table afresh, as a new version",
                        R"({"table":"pages"})"),
      make_pillar_route("/pillar/subsets/drop", Lane::import, "Drop a subset", R"({"name":"hot"})"),
      make_pillar_route("/pillar/rejects", Lane::report, "List the records that were set aside",
                        R"({"after":0})"),
      make_pillar_route("/pillar/rejects/clear", Lane::write, "Forget them", "{}"),
      {.method = "GET",
       .path = "/pillar/status",
       .permission = Permission::read,
       .handler = Blocking{Lane::report, handle_pillar_request},
       .summary = "Documents, subsets and queues"},
  };
}

}  // namespace cobble::server::http

// An import that the server runs itself, from places that its operator has allowed.
#include "http/route_table.hpp"

#include <algorithm>

namespace cobble::server::http {
namespace {

Result<Response> run_import(const Request& request) {
  const ServerOptions& server = request.services.options;
  if (server.import_roots.empty()) {
    return Error{ErrorCode::forbidden,
                 "POST /import is off; start the server with --import-root DIR or s3://..."};
  }
  COBBLE_ASSIGN(auto wanted, protocol::parse_import_request(request.body));
  wanted.options.roots = server.import_roots;
  wanted.options.stop = request.services.stopping.get_token();
  wanted.options.threads = std::max(1U, server.threads / 2);  // The rest are left to reads.
  COBBLE_ASSIGN(const Table table, request.database.table(wanted.table));
  COBBLE_ASSIGN(const ImportReport imported, table.import(wanted.options));
  return json_response(protocol::import_reply(table.name(), imported));
}

}  // namespace

Routes import_routes() {
  return {
      {.method = "POST",
       .path = "/import",
       .handler = Blocking{Lane::import, run_import},
       .summary = "Import files from below an --import-root, all or none",
       .request_type = json_media_type,
       .example = R"({"table":"pages","source":"s3://bucket/builds/today","replace":true})"},
  };
}

}  // namespace cobble::server::http

// Administering tables.
#include "http/route_table.hpp"

namespace cobble::server::http {
namespace {

Result<Response> list(const Request& request) { return report(request.database.tables()); }

Result<Response> info(const Request& request) {
  COBBLE_ASSIGN(const Table table, request.database.table(request.parameters[0]));
  return report(table.info());
}

Result<Response> create(const Request& request) {
  COBBLE_ASSIGN(const TableOptions options, protocol::parse_table_options(request.body));
  COBBLE_TRY(request.database.create_table(request.parameters[0], options));
  return json_response("{}");
}

Result<Response> drop(const Request& request) {
  return report(request.database.drop_table(request.parameters[0]));
}

Result<Response> prepare(const Request& request) {
  COBBLE_ASSIGN(const auto requirements, protocol::parse_table_requirements(request.body));
  return report(request.database.prepare_table(request.parameters[0], requirements));
}

Result<Response> rollback(const Request& request) {
  return report(request.database.rollback_table(request.parameters[0]));
}

Result<Response> compact(const Request& request) {
  return report(request.database.compact_table(request.parameters[0]));
}

Result<Response> verify(const Request& request) { return report(request.database.verify()); }

}  // namespace

Routes table_routes() {
  return {
      {.method = "GET",
       .path = "/tables",
       .permission = Permission::read,
       .handler = Blocking{Lane::report, list},
       .summary = "List the tables"},
      {.method = "GET",
       .path = "/tables/{table}",
       .permission = Permission::read,
       .handler = Blocking{Lane::report, info},
       .summary = "Describe a table"},
      {.method = "PUT",
       .path = "/tables/{table}",
       .handler = Blocking{Lane::write, create},
       .summary = "Create a table",
       .request_type = json_media_type,
       .example = R"({"type":"json","partitions":16,"compression":"none","hash_keys":false})"},
      {.method = "DELETE",
       .path = "/tables/{table}",
       .handler = Blocking{Lane::write, drop},
       .summary = "Drop a table, with all its versions"},
      {.method = "POST",
       .path = "/tables/{table}/prepare",
       .handler = Blocking{Lane::write, prepare},
       .summary = "Begin a table's next version",
       .request_type = json_media_type,
       .example = R"({"partitions":32})"},
      {.method = "POST",
       .path = "/tables/{table}/rollback",
       .handler = Blocking{Lane::write, rollback},
       .summary = "Switch back to a table's previous version"},
      {.method = "POST",
       .path = "/tables/{table}/compact",
       .handler = Blocking{Lane::maintenance, compact},
       .summary = "Reclaim a table's space now"},
      {.method = "POST",
       .path = "/verify",
       .handler = Blocking{Lane::maintenance, verify},
       .summary = "Read every checksum"},
  };
}

}  // namespace cobble::server::http

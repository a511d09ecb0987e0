// Writing and deleting values.
#include <cobble/page.hpp>

#include "http/route_table.hpp"

namespace cobble::server::http {
namespace {

/// A table that does not exist yet will have the defaults, and so be `json`.
Result<TableOptions> options_or_defaults(const Database& database, std::string_view name) {
  COBBLE_ASSIGN(const Table table, database.table(name));
  const auto options = table.options();
  return !options && options.error().code == ErrorCode::table_not_found ? TableOptions{} : options;
}

Result<Response> apply(const Database& database, const protocol::WriteRequest& write) {
  COBBLE_ASSIGN(const Table table, database.table(write.table));
  return report(table.write(write.records, write.requirements));
}

Result<Response> batch_write(const Request& request) {
  const auto options_of = [&request](std::string_view table) {
    return options_or_defaults(request.database, table);
  };
  COBBLE_ASSIGN(const auto write, protocol::parse_batch_write(request.body, options_of));
  return apply(request.database, write);
}

Result<Response> binary_write(const Request& request) {
  COBBLE_ASSIGN(const auto write, protocol::parse_write(request.body));
  return apply(request.database, write);
}

Result<Response> put_key(const Request& request) {
  protocol::WriteRequest write{.table = request.parameters[0],
                               .records = {{.key = request.parameters[1], .value = request.body}}};
  std::string page;
  if (names_media_type(request.head.content_type, json_media_type)) {
    COBBLE_ASSIGN(const TableOptions options, options_or_defaults(request.database, write.table));
    write.requirements.type = options.type;
    if (options.type == ValueType::pages) {
      COBBLE_ASSIGN(page, page_from_json(request.body, options.vector_type));
      write.records.front().value = page;
    }
  }
  return apply(request.database, write);
}

Result<Response> delete_key(const Request& request) {
  return apply(request.database,
               {.table = request.parameters[0], .records = {{.key = request.parameters[1]}}});
}

}  // namespace

Routes write_routes() {
  return {
      {.method = "POST",
       .path = "/batch_write",
       .handler = Blocking{Lane::write, batch_write},
       .max_body_bytes = any_size,
       .summary = "Put and delete records, all or none",
       .request_type = json_media_type,
       .example = R"({"table":"pages","records":[{"key":"a","value":{"title":"A"}},)"
                  R"({"key":"b","delete":true}]})"},
      {.method = "POST",
       .path = "/write",
       .handler = Blocking{Lane::write, binary_write},
       .max_body_bytes = any_size,
       .summary = "Put and delete records, in the binary form of the C++ client",
       .request_type = bytes_media_type},
      {.method = "PUT",
       .path = "/tables/{table}/keys/{key}",
       .handler = Blocking{Lane::write, put_key},
       .max_body_bytes = max_value_bytes,
       .summary = "Put one raw value",
       .request_type = "*/*"},
      {.method = "DELETE",
       .path = "/tables/{table}/keys/{key}",
       .handler = Blocking{Lane::write, delete_key},
       .summary = "Delete one key"},
  };
}

}  // namespace cobble::server::http

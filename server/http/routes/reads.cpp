// Reading values. A hit is answered on the thread that read the request.
#include "http/route_table.hpp"

#include <fmt/format.h>

namespace cobble::server::http {
namespace {

/// Answers with what `render` makes of the values.
template <typename Render>
void read_and_respond(Exchange& exchange, const Query& query, Render render) {
  exchange.read(query, [&exchange, render = std::move(render)](Result<Values> values) {
    exchange.respond(values ? Result<Response>(render(std::move(*values))) : values.error());
  });
}

template <Result<protocol::ReadRequest> (*parse)(std::string_view)>
Result<void> read_keys(const Request& request, Exchange& exchange) {
  COBBLE_ASSIGN(protocol::ReadRequest read, parse(request.body));
  if (names_media_type(request.head.accept, protocol::batch_media_type)) {
    read_and_respond(exchange, read.query(), [](Values values) {
      return Response{.content_type = protocol::batch_media_type,
                      .body = protocol::binary_reply(std::move(values))};
    });
    return {};
  }
  const auto shared = std::make_shared<const protocol::ReadRequest>(std::move(read));
  read_and_respond(exchange, shared->query(), [shared](Values values) {
    Response response{.body = protocol::json_reply(*shared, std::move(values))};
    if (!response.body.rest()) {
      response.body.text() += '\n';
    }
    return response;
  });
  return {};
}

Result<void> query(const Request& request, Exchange& exchange) {
  COBBLE_ASSIGN(const protocol::ReadRequest read, protocol::parse_query(request.body));
  read_and_respond(exchange, read.query(), [](Values values) {
    return Response{.content_type = bytes_media_type,
                    .body = protocol::query_reply(std::move(values))};
  });
  return {};
}

/// Never one that a browser would run.
std::string_view media_type_of(ValueType type) {
  if (type == ValueType::json) {
    return json_media_type;
  }
  return type == ValueType::text ? "text/plain; charset=utf-8" : bytes_media_type;
}

Result<Response> one_value(const Request& request, Values found) {
  const auto values = std::make_shared<const Values>(std::move(found));
  const auto value = (*values)[0];
  if (!value) {
    return Error{ErrorCode::key_not_found,
                 fmt::format("table {} has no key {}", protocol::quoted(request.parameters[0]),
                             protocol::quoted(request.parameters[1]))};
  }
  Response response{.content_type = media_type_of(values->type()),
                    .body = protocol::body_keeping(values, 0)};
  response.body.append_value(*value);
  return response;
}

Result<void> get_key(const Request& request, Exchange& exchange) {
  const std::string_view key = request.parameters[1];
  read_and_respond(exchange, {.table = request.parameters[0], .keys = {&key, 1}},
                   [&request](Values values) { return one_value(request, std::move(values)); });
  return {};
}

}  // namespace

Routes read_routes() {
  return {
      {.method = "POST",
       .path = "/batch_get",
       .permission = Permission::read,
       .handler = Immediate{read_keys<protocol::parse_batch_get>},
       .max_body_bytes = any_size,
       .summary = "Read keys; Accept: application/x-cobble-batch gives raw values",
       .request_type = json_media_type,
       .example = R"({"table":"pages","keys":["a","b"]})"},
      {.method = "POST",
       .path = "/select",
       .permission = Permission::read,
       .handler = Immediate{read_keys<protocol::parse_select>},
       .max_body_bytes = any_size,
       .summary = "Read the passages of each page that best match a vector",
       .request_type = json_media_type,
       .example = R"({"table":"pages","keys":["a","b"],"vector":[0.6,0.8],"top_k":3})"},
      {.method = "POST",
       .path = "/query",
       .permission = Permission::read,
       .handler = Immediate{query},
       .max_body_bytes = any_size,
       .summary = "Read keys or a range, in the binary form of the C++ client",
       .request_type = bytes_media_type,
       .response_type = bytes_media_type},
      {.method = "GET",
       .path = "/tables/{table}/keys/{key}",
       .permission = Permission::read,
       .handler = Immediate{get_key},
       .summary = "Read one raw value",
       .response_type = "*/*"},
  };
}

}  // namespace cobble::server::http

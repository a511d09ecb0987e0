// /openapi.json, made from the route table and from the examples in assets/replies.json.
//
// A reply's example has every member that it can have. In one, null stands for any value, {} for
// any object, and "#Name" for one of that file's shapes. A route that it does not list replies {}.
#include "http/assets.hpp"
#include "http/route_table.hpp"

#include <fmt/format.h>
#include <boost/json.hpp>

#include <algorithm>

namespace cobble::server::http {
namespace {

namespace json = boost::json;

/// With `is_whole`, an object has no other members than the example's.
json::object schema_of(const json::value& example, bool is_whole) {
  if (const json::string* const text = example.if_string();
      text != nullptr && text->starts_with('#')) {
    return {{"$ref", fmt::format("#/components/schemas/{}", text->c_str() + 1)}};
  }
  if (const json::array* const list = example.if_array()) {
    return {{"type", "array"},
            {"items", list->empty() ? json::object() : schema_of(list->front(), is_whole)}};
  }
  if (const json::object* const members = example.if_object()) {
    json::object properties;
    for (const auto& member : *members) {
      properties[member.key()] = schema_of(member.value(), is_whole);
    }
    return {{"type", "object"},
            {"properties", properties},
            {"additionalProperties", !is_whole || members->empty()}};
  }
  if (example.is_null()) {
    return {};
  }
  if (example.is_number()) {
    return {{"type", example.is_double() ? "number" : "integer"}};
  }
  return {{"type", example.is_bool() ? "boolean" : "string"}};
}

json::array parameters_of(std::string_view path) {
  json::array list;
  for (std::size_t brace = 0; (brace = path.find('{')) != std::string_view::npos;) {
    path.remove_prefix(brace + 1);
    list.push_back({{"name", path.substr(0, path.find('}'))},
                    {"in", "path"},
                    {"required", true},
                    {"schema", schema_of("", true)}});
  }
  return list;
}

json::object reply_of(std::string_view description, std::string_view type,
                      const json::object& schema) {
  json::object reply{{"description", description}};
  reply["content"].emplace_object()[type].emplace_object()["schema"] = schema;
  return reply;
}

json::object operation_of(const Route& route, const json::object& replies) {
  constexpr std::array permissions{"open", "read", "write"};
  json::object operation{
      {"summary", route.summary},
      {"x-permission", permissions.at(static_cast<std::size_t>(route.permission))},
      {"parameters", parameters_of(route.path)}};
  if (json::array& security = operation["security"].emplace_array();
      route.permission != Permission::open) {
    security.emplace_back(json::object()).as_object()[route.is_signed ? "signature" : "token"] =
        json::array();
  }
  if (!route.request_type.empty()) {
    json::object& body = operation["requestBody"]
                             .emplace_object()["content"]
                             .emplace_object()[route.request_type]
                             .emplace_object();
    if (!route.example.empty()) {
      const json::value example = json::parse(route.example);
      body = {{"example", example}, {"schema", schema_of(example, false)}};
    }
  }
  json::object schema;
  if (route.response_type == json_media_type) {
    const json::value* const example =
        replies.if_contains(fmt::format("{} {}", route.method, route.path));
    schema = example != nullptr ? schema_of(*example, true)
                                : json::object{{"type", "object"}, {"maxProperties", 0}};
  }
  operation["responses"] = {
      {"2XX", reply_of("Done", route.response_type, schema)},
      {"default", route.is_signed ? reply_of("DynamoDB's error", route.response_type, {})
                                  : reply_of("An error, with a stable code", json_media_type,
                                             schema_of("#Error", true))}};
  return operation;
}

Result<Response> openapi(const Request& /*request*/) {
  const json::value examples = json::parse(assets::replies_json);
  json::object paths;
  for (const Route& route : all_routes()) {
    std::string method(route.method);
    std::ranges::for_each(method,
                          [](char& letter) { letter = static_cast<char>(letter - 'A' + 'a'); });
    paths.emplace(route.path, json::object()).first->value().as_object()[method] =
        operation_of(route, examples.at("routes").as_object());
  }
  json::object components =
      json::parse(R"({"schemas":{},"securitySchemes":{"token":{"type":"http","scheme":"bearer"},
      "signature":{"type":"apiKey","in":"header","name":"Authorization","description":"AWS Signature Version 4"}}})")
          .as_object();
  for (const auto& shape : examples.at("shapes").as_object()) {
    components["schemas"].as_object()[shape.key()] = schema_of(shape.value(), true);
  }
  return json_response(
      json::serialize(json::object{{"openapi", "3.1.0"},
                                   {"info", {{"title", "Cobble"}, {"version", release()}}},
                                   {"paths", paths},
                                   {"components", components}}));
}

}  // namespace

Routes description_routes() {
  return {{.method = "GET",
           .path = "/openapi.json",
           .permission = Permission::open,
           .handler = Blocking{Lane::report, openapi},
           .summary = "The routes, in OpenAPI's form"}};
}

}  // namespace cobble::server::http

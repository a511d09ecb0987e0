// Administering a cluster, and what its processes ask of each other.
#include "http/route_table.hpp"

namespace cobble::server::http {
namespace {

/// It is in memory, and must not wait behind reports that ask the catalog.
Result<void> cluster_map(const Request& request, Exchange& exchange) {
  COBBLE_ASSIGN(const std::uint64_t known, parse_number(request.parameters[0], "the id of a map"));
  COBBLE_ASSIGN(std::string map, request.database.cluster_map(known));
  exchange.respond(
      Response{.content_type = bytes_media_type, .body = protocol::Body(std::move(map))});
  return {};
}

Result<Response> list_nodes(const Request& request) {
  COBBLE_ASSIGN(const Status status, request.database.status());
  return json_response(protocol::to_json(status.nodes));
}

template <Result<void> (Database::*change)(std::string_view) const>
Result<Response> change_node(const Request& request) {
  return report((request.database.*change)(request.parameters[0]));
}

Result<Response> place_table(const Request& request) {
  COBBLE_ASSIGN(const Replication replication, protocol::parse_replication(request.body));
  return report(request.database.place_table(request.parameters[0], replication));
}

Result<Response> verify_here(const Request& request) {
  return report(request.database.verify(Scope::this_node));
}

Result<Response> compact_here(const Request& request) {
  return report(request.database.compact_table(request.parameters[0], Scope::this_node));
}

}  // namespace

Routes cluster_routes() {
  return {
      {.method = "GET",
       .path = "/cluster/map/{known}",
       .permission = Permission::read,
       .handler = Immediate{cluster_map},
       .summary = "Where the partitions lie, in the binary form of the C++ client",
       .response_type = bytes_media_type},
      {.method = "GET",
       .path = "/nodes",
       .permission = Permission::read,
       .handler = Blocking{Lane::report, list_nodes},
       .summary = "List the nodes, with their partitions and lag"},
      {.method = "POST",
       .path = "/nodes/{node}/drain",
       .handler = Blocking{Lane::write, change_node<&Database::drain_node>},
       .summary = "Move a node's partitions to the others"},
      {.method = "POST",
       .path = "/nodes/{node}/resume",
       .handler = Blocking{Lane::write, change_node<&Database::resume_node>},
       .summary = "Let a draining node hold partitions again"},
      {.method = "DELETE",
       .path = "/nodes/{node}",
       .handler = Blocking{Lane::write, change_node<&Database::remove_node>},
       .summary = "Forget a node that is drained or down"},
      {.method = "PUT",
       .path = "/tables/{table}/placement",
       .handler = Blocking{Lane::write, place_table},
       .summary = "Change which nodes hold a table",
       .request_type = json_media_type,
       .example = R"({"replicas":3,"nodes":[]})"},
      {.method = "POST",
       .path = "/node/verify",
       .handler = Blocking{Lane::node, verify_here},
       .summary = "Read every checksum of this node alone"},
      {.method = "POST",
       .path = "/node/tables/{table}/compact",
       .handler = Blocking{Lane::node, compact_here},
       .summary = "Compact the partitions of a table that this node holds"},
  };
}

}  // namespace cobble::server::http

// How the server is doing.
#include "http/route_table.hpp"

#include <fmt/format.h>

#include <numeric>

namespace cobble::server::http {
namespace {

constexpr std::string_view prometheus_media_type = "text/plain; version=0.0.4; charset=utf-8";

std::vector<Metric> server_metrics(const Status& status, const Services& services) {
  constexpr auto gauge = Metric::Kind::gauge;
  constexpr auto counter = Metric::Kind::counter;
  return {
      {"cobble_ready", "1 if every partition can be read.", gauge, status.ready ? 1U : 0U},
      {"cobble_connections", "Open connections.", gauge, services.connections},
      {"cobble_connections_refused_total", "Connections refused at the limit.", counter,
       services.refused_connections},
      {"cobble_connections_evicted_total", "Stalled connections closed to free memory.", counter,
       services.request_memory.evictions() + services.reply_memory.evictions()},
      {"cobble_request_memory_bytes", "Memory of the requests under way.", gauge,
       services.request_memory.used_bytes()},
      {"cobble_reply_memory_bytes", "Memory of replies that clients have yet to take.", gauge,
       services.reply_memory.used_bytes()},
  };
}

void append_metrics(std::string& out, const std::vector<Metric>& metrics) {
  for (const Metric& metric : metrics) {
    describe_metric(out, metric.name, metric.kind == Metric::Kind::gauge ? "gauge" : "counter",
                    metric.help);
    out += fmt::format("{} {}\n", metric.name, metric.value);
  }
}

void append_table_gauges(std::string& out, const std::vector<TableInfo>& tables) {
  const auto append = [&](std::string_view name, std::string_view help, auto figure) {
    describe_metric(out, name, "gauge", help);
    for (const TableInfo& table : tables) {  // A table's name needs no escapes.
      out += fmt::format("{}{{table=\"{}\"}} {}\n", name, table.name, table.*figure);
    }
  };
  append("cobble_table_version", "The current version.", &TableInfo::version);
  append("cobble_table_keys", "Keys of the current version.", &TableInfo::keys);
  append("cobble_table_live_bytes", "What its records take in files.", &TableInfo::live_bytes);
  append("cobble_table_file_bytes", "The size of its batch files.", &TableInfo::file_bytes);
  append("cobble_table_files", "Its batch files.", &TableInfo::files);
  append("cobble_table_unavailable_partitions", "Partitions that cannot be read.",
         &TableInfo::unavailable_partitions);
}

void append_node_gauges(std::string& out, const std::vector<NodeInfo>& nodes) {
  const auto append = [&](std::string_view name, std::string_view help, auto figure) {
    describe_metric(out, name, "gauge", help);
    for (const NodeInfo& node : nodes) {  // Nor do a node's name and zone.
      out += fmt::format("{}{{node=\"{}\",zone=\"{}\"}} {}\n", name, node.name, node.zone,
                         figure(node));
    }
  };
  append("cobble_node_up", "1 while the node reports.",
         [](const NodeInfo& node) { return node.state == "down" ? 0 : 1; });
  append("cobble_node_copies", "Partitions that it holds.",
         [](const NodeInfo& node) { return node.copies.size(); });
  append("cobble_node_lag_entries", "Log entries that it has yet to apply.",
         [](const NodeInfo& node) {
           return std::transform_reduce(node.copies.begin(), node.copies.end(), std::uint64_t{0},
                                        std::plus(), std::mem_fn(&CopyInfo::lag));
         });
}

Result<Response> metrics(const Request& request) {
  COBBLE_ASSIGN(const Status status, request.database.status());
  std::string out;
  append_metrics(out, status.metrics);
  append_metrics(out, server_metrics(status, request.services));
  append_table_gauges(out, status.tables);
  if (!status.nodes.empty()) {
    append_node_gauges(out, status.nodes);
  }
  request.services.metrics.append_to(out);
  return Response{.content_type = prometheus_media_type, .body = protocol::Body(std::move(out))};
}

Result<Response> status(const Request& request) { return report(request.database.status()); }

Result<void> livez(const Request& /*request*/, Exchange& exchange) {
  exchange.respond(json_response(R"({"live":true})"));
  return {};
}

/// It needs no token, so it gives no details.
Result<Response> readyz(const Request& request) {
  if (!request.database.ready()) {
    return Error{ErrorCode::unavailable, "some partitions cannot be read; see /status"};
  }
  return json_response(R"({"ready":true})");
}

}  // namespace

Routes status_routes() {
  return {
      {.method = "GET",
       .path = "/status",
       .permission = Permission::read,
       .handler = Blocking{Lane::report, status},
       .summary = "The store's state, tables and problems"},
      {.method = "GET",
       .path = "/metrics",
       .permission = Permission::read,
       .handler = Blocking{Lane::report, metrics},
       .summary = "Figures for Prometheus",
       .response_type = "text/plain"},
      {.method = "GET",
       .path = "/livez",
       .permission = Permission::open,
       .handler = Immediate{livez},
       .summary = "Succeeds while the server answers"},
      {.method = "GET",
       .path = "/readyz",
       .permission = Permission::open,
       .handler = Blocking{Lane::report, readyz},
       .summary = "Succeeds while every partition can be read"},
  };
}

}  // namespace cobble::server::http

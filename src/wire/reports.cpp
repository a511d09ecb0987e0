// The control messages of tables, nodes and uploads.
#include "base/errors.hpp"
#include "types/options_json.hpp"
#include "wire/client_side.hpp"
#include "wire/messages.hpp"

namespace cobble::protocol {

struct TableList {
  std::vector<TableInfo> tables;
};
struct NodeList {
  std::vector<NodeInfo> nodes;
};
struct WriteReceipt {
  WriteToken token{};
};
struct CommitRequest {
  std::optional<std::uint64_t> files;
};

void each_field(Is<TableInfo> auto& table, auto visit) {
  visit("name", table.name);
  visit("options", table.options);
  visit("version", table.version);
  visit("previous_version", table.previous_version);
  visit("next_version", table.next_version);
  visit("keys", table.keys);
  visit("live_bytes", table.live_bytes);
  visit("file_bytes", table.file_bytes);
  visit("files", table.files);
  visit("unavailable_partitions", table.unavailable_partitions);
}

void each_field(Is<Metric> auto& metric, auto visit) {
  visit("name", metric.name);
  visit("help", metric.help);
  visit("kind", metric.kind);
  visit("value", metric.value);
}

void each_field(Is<CopyInfo> auto& copy, auto visit) {
  visit("table", copy.table);
  visit("version", copy.version);
  visit("partition", copy.partition);
  visit("state", copy.state);
  visit("leaving", copy.leaving);
  visit("lag", copy.lag);
}

void each_field(Is<NodeInfo> auto& node, auto visit) {
  visit("name", node.name);
  visit("zone", node.zone);
  visit("url", node.url);
  visit("state", node.state);
  visit("lag_ms", node.lag_ms);
  visit("file_bytes", node.file_bytes);
  visit("copies", node.copies);
}

void each_field(Is<NodeList> auto& list, auto visit) { visit("nodes", list.nodes); }

void each_field(Is<Replication> auto& replication, auto visit) {
  visit("replicas", replication.replicas);
  visit("nodes", replication.nodes);
}

void each_field(Is<Status> auto& status, auto visit) {
  visit("release", status.release);
  visit("role", status.role);
  visit("node", status.node);
  visit("zone", status.zone);
  visit("ready", status.ready);
  visit("io", status.io);
  visit("direct_io", status.direct_io);
  visit("cache_capacity_bytes", status.cache_capacity_bytes);
  visit("cache_used_bytes", status.cache_used_bytes);
  visit("tables", status.tables);
  visit("problems", status.problems);
  visit("metrics", status.metrics);
  visit("nodes", status.nodes);
}

void each_field(Is<VerifyReport> auto& report, auto visit) {
  visit("files", report.files);
  visit("records", report.records);
  visit("bytes", report.bytes);
  visit("damage", report.damage);
}

void each_field(Is<UploadRequest> auto& request, auto visit) {
  visit("table", request.table);
  visit("requirements", request.requirements);
  visit("default_type", request.default_type);
  visit("replace", request.replace);
}

void each_field(Is<UploadPlan> auto& plan, auto visit) {
  visit("id", plan.id);
  visit("options", plan.options);
  visit("layouts", plan.layouts);
}

void each_field(Is<CommitReceipt> auto& receipt, auto visit) {
  visit("token", receipt.token);
  visit("version", receipt.version);
}

void each_field(Is<TableList> auto& list, auto visit) { visit("tables", list.tables); }
void each_field(Is<WriteReceipt> auto& receipt, auto visit) { visit("token", receipt.token); }
void each_field(Is<CommitRequest> auto& request, auto visit) { visit("files", request.files); }

namespace {

std::string_view settings_text(std::string_view json) {
  return json.empty() ? "{}" : without_byte_order_mark(json);
}

}  // namespace

std::string to_json(const Status& status) { return write_message(status); }
std::string to_json(const TableInfo& table) { return write_message(table); }
std::string to_json(const std::vector<TableInfo>& tables) {
  return write_message(TableList{tables});
}
std::string to_json(const std::vector<NodeInfo>& nodes) { return write_message(NodeList{nodes}); }
std::string to_json(const VerifyReport& report) { return write_message(report); }
std::string to_json(const UploadPlan& plan) { return write_message(plan); }
std::string to_json(const CommitReceipt& receipt) { return write_message(receipt); }
std::string to_json(WriteToken token) { return write_message(WriteReceipt{token}); }

template <typename Report>
Result<Report> parse_report(std::string_view json) {
  if constexpr (std::same_as<Report, WriteToken>) {
    COBBLE_ASSIGN(const WriteReceipt receipt, parse_message<WriteReceipt>(json, Unknown::skip));
    return receipt.token;
  } else if constexpr (std::same_as<Report, std::vector<TableInfo>>) {
    COBBLE_ASSIGN(TableList list, parse_message<TableList>(json, Unknown::skip));
    return std::move(list.tables);
  } else {
    return parse_message<Report>(json, Unknown::skip);
  }
}

template Result<Status> parse_report(std::string_view);
template Result<TableInfo> parse_report(std::string_view);
template Result<std::vector<TableInfo>> parse_report(std::string_view);
template Result<VerifyReport> parse_report(std::string_view);
template Result<UploadPlan> parse_report(std::string_view);
template Result<CommitReceipt> parse_report(std::string_view);
template Result<WriteToken> parse_report(std::string_view);

Result<TableOptions> parse_table_options(std::string_view json) {
  return options_from_json(settings_text(json));
}

Result<TableRequirements> parse_table_requirements(std::string_view json) {
  return requirements_from_json(settings_text(json));
}

Result<Replication> parse_replication(std::string_view json) {
  return parse_message<Replication>(settings_text(json), Unknown::refuse);
}

std::string upload_request(const UploadRequest& request) { return write_message(request); }

Result<UploadRequest> parse_upload_request(std::string_view json) {
  return parse_message(json, Unknown::refuse, UploadRequest{.table = std::string(default_table)});
}

std::string commit_request(std::uint64_t file_count) {
  return write_message(CommitRequest{file_count});
}

Result<std::uint64_t> parse_commit_request(std::string_view json) {
  COBBLE_ASSIGN(const CommitRequest request, parse_message<CommitRequest>(json, Unknown::refuse));
  if (!request.files) {
    return fail(ErrorCode::invalid_argument, R"(a commit needs "files", the number of files sent)");
  }
  return *request.files;
}

}  // namespace cobble::protocol

// table list, status and verify.
#include <cobble/protocol.hpp>

#include "cli/actions.hpp"
#include "cli/console.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cobble::cli {
namespace {

std::string notes_on(const TableInfo& table) {
  std::vector<std::string> notes;
  if (table.options.hash_keys) {
    notes.emplace_back("hashed keys");
  }
  if (table.options.compression != Compression::none) {
    notes.emplace_back(to_string(table.options.compression));
  }
  if (const auto& pins = table.options.replication.nodes; !pins.empty()) {
    notes.push_back(fmt::format("pinned to {}", fmt::join(pins, " ")));
  }
  if (table.previous_version) {
    notes.push_back(fmt::format("can roll back to version {}", *table.previous_version));
  }
  if (table.next_version) {
    notes.push_back(fmt::format("version {} is begun", *table.next_version));
  }
  if (table.unavailable_partitions > 0) {
    notes.push_back(describe_count(table.unavailable_partitions, "partition") + " unavailable");
  }
  return fmt::format("{}", fmt::join(notes, ", "));
}

std::string tabulate(const std::vector<TableInfo>& tables) {
  std::vector<Row> rows{{"TABLE", "TYPE", "VERSION", "PARTITIONS", "KEYS", "LIVE", "ON DISK", ""}};
  for (const TableInfo& table : tables) {
    rows.push_back({table.name, std::string(to_string(table.options.type)),
                    std::to_string(table.version), std::to_string(table.options.partitions),
                    std::to_string(table.keys), describe_bytes(table.live_bytes),
                    describe_bytes(table.file_bytes), notes_on(table)});
  }
  return align_columns(rows);
}

}  // namespace

Result<void> list_tables(const Settings& settings) {
  COBBLE_ASSIGN(const Database database, open_database(settings));
  COBBLE_ASSIGN(const auto tables, database.tables());
  return settings.json ? print_line(protocol::to_json(tables)) : print(tabulate(tables));
}

Result<void> show_status(const Settings& settings) {
  COBBLE_ASSIGN(const Database database, open_database(settings));
  COBBLE_ASSIGN(const Status status, database.status());
  if (settings.json) {
    return print_line(protocol::to_json(status));
  }
  std::string text =
      fmt::format("cobble {}: {}\n", status.release, status.ready ? "ready" : "not ready");
  const bool in_cluster = status.role != "stand-alone";
  if (in_cluster) {
    text += fmt::format("role: {}{}{}\n", status.role, status.node.empty() ? "" : " " + status.node,
                        status.zone.empty() ? "" : " in zone " + status.zone);
  }
  if (!status.io.empty()) {
    text += fmt::format(
        "reads: {}, {}\ncache: {} of {}\n", status.io, status.direct_io ? "direct" : "buffered",
        describe_bytes(status.cache_used_bytes), describe_bytes(status.cache_capacity_bytes));
  }
  for (const std::string& problem : status.problems) {
    text += fmt::format("problem: {}\n", problem);
  }
  if (in_cluster) {
    text += '\n' + tabulate_nodes(status.nodes);
  }
  return print(text + '\n' + (status.tables.empty() ? "no tables\n" : tabulate(status.tables)));
}

Result<void> verify(const Settings& settings) {
  if (!settings.import.sources.empty()) {
    return compare_with_sources(settings);
  }
  COBBLE_ASSIGN(const Database database, open_database(settings));
  COBBLE_ASSIGN(const VerifyReport report, database.verify());
  return print_findings(settings, report, "record", "file");
}

Result<void> print_findings(const Settings& settings, const VerifyReport& report,
                            std::string_view record, std::string_view file) {
  std::string text;
  for (const std::string& finding : report.damage) {
    text += fmt::format("damaged: {}\n", finding);
  }
  text += fmt::format("checked {} in {} ({}){}", describe_count(report.records, record),
                      describe_count(report.files, file), describe_bytes(report.bytes),
                      report.damage.empty() ? ": no damage" : "");
  COBBLE_TRY(print_line(settings.json ? protocol::to_json(report) : text));
  if (!report.damage.empty()) {
    return Error{ErrorCode::corrupt,
                 "the store is damaged: " + describe_count(report.damage.size(), "finding")};
  }
  return {};
}

}  // namespace cobble::cli

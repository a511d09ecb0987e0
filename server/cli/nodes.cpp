// The commands for a cluster's nodes.
#include "cli/actions.hpp"
#include "cli/console.hpp"
#include "cli/option_kit.hpp"

#include <fmt/format.h>

#include <map>

namespace cobble::cli {
namespace {

/// Such as "pages 48, users 12 (3 building)".
std::string describe_copies(const NodeInfo& node) {
  std::map<std::string, std::size_t> by_table;
  std::map<std::string, std::size_t> by_state;
  for (const CopyInfo& copy : node.copies) {
    ++by_table[copy.table];
    ++by_state[copy.leaving ? "leaving" : copy.state];
  }
  by_state.erase("serving");
  std::string text;
  for (const auto& [table, count] : by_table) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", table, count);
  }
  for (const auto& [state, count] : by_state) {
    text += fmt::format(" ({} {})", count, state);
  }
  return text;
}

Result<void> list_nodes(const Settings& settings) {
  COBBLE_ASSIGN(const Database database, open_database(settings));
  COBBLE_ASSIGN(const Status status, database.status());
  return settings.json ? print_line(protocol::to_json(status.nodes))
                       : print(tabulate_nodes(status.nodes));
}

template <Result<void> (Database::*change)(std::string_view) const>
Result<void> change_node(const Settings& settings, std::string_view outcome) {
  COBBLE_ASSIGN(const Database database, open_database(settings));
  COBBLE_TRY((database.*change)(settings.operands.front()));
  return print_line(fmt::format("{} {}", settings.operands.front(), outcome));
}

Command node_command(const char* name, const char* help, Result<void> (*run)(const Settings&)) {
  return {.group = "node", .name = name, .help = help, .operands = "NAME", .run = run};
}

}  // namespace

std::string tabulate_nodes(const std::vector<NodeInfo>& nodes) {
  std::vector<Row> rows{{"NODE", "ZONE", "STATE", "URL", "ON DISK", "LAG", "PARTITIONS"}};
  for (const NodeInfo& node : nodes) {
    std::uint64_t entries = 0;
    for (const CopyInfo& copy : node.copies) {
      entries += copy.lag;
    }
    rows.push_back({node.name, node.zone, node.state, node.url, describe_bytes(node.file_bytes),
                    entries == 0
                        ? "none"
                        : fmt::format("{}, {} ms", describe_count(entries, "file"), node.lag_ms),
                    describe_copies(node)});
  }
  return nodes.empty() ? "no nodes\n" : align_columns(rows);
}

std::vector<Command> node_commands() {
  return {
      {.group = "node",
       .name = "list",
       .help = "List the nodes, with their partitions and lag",
       .options = {json_option()},
       .run = list_nodes},
      node_command("drain", "Move a node's partitions to the others",
                   [](const Settings& settings) {
                     return change_node<&Database::drain_node>(
                         settings, "is draining; each partition leaves once another node has it");
                   }),
      node_command("resume", "Let a draining node hold partitions again",
                   [](const Settings& settings) {
                     return change_node<&Database::resume_node>(settings, "takes partitions again");
                   }),
      node_command("remove", "Forget a node that is drained or down",
                   [](const Settings& settings) {
                     return change_node<&Database::remove_node>(settings, "is removed");
                   }),
  };
}

}  // namespace cobble::cli

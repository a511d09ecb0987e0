// The commands that change a whole table.
#include "cli/actions.hpp"
#include "cli/console.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cobble::cli {
namespace {

Result<TableInfo> info_of(const Database& database, std::string_view name) {
  COBBLE_ASSIGN(const Table table, database.table(name));
  return table.info();
}

Replication replication_of(const Settings& settings, const Replication& otherwise) {
  return {settings.replicas.value_or(otherwise.replicas), settings.pins.value_or(otherwise.nodes)};
}

}  // namespace

Result<void> create_table(const Settings& settings) {
  const TableRequirements& wanted = settings.requirements;
  const TableOptions usual;
  COBBLE_ASSIGN(const Database database, open_database(settings, IfMissing::create));
  COBBLE_TRY(database.create_table(
      settings.operands.front(),
      {.type = wanted.type.value_or(wanted.vector_type ? ValueType::pages : usual.type),
       .partitions = wanted.partitions.value_or(usual.partitions),
       .hash_keys = wanted.hash_keys,
       .compression = wanted.compression.value_or(usual.compression),
       .vector_type = wanted.vector_type.value_or(usual.vector_type),
       .replication = replication_of(settings, {}),
       .events = settings.events}));
  return print_line("created " + settings.operands.front());
}

Result<void> drop_table(const Settings& settings) {
  COBBLE_ASSIGN(const Database database, open_database(settings));
  COBBLE_TRY(database.drop_table(settings.operands.front()));
  return print_line("dropped " + settings.operands.front());
}

Result<void> prepare_table(const Settings& settings) {
  const std::string& name = settings.operands.front();
  COBBLE_ASSIGN(const Database database, open_database(settings));
  COBBLE_TRY(database.prepare_table(name, settings.requirements));
  return print_line(fmt::format("prepared the next version of {}", name));
}

Result<void> rollback_table(const Settings& settings) {
  const std::string& name = settings.operands.front();
  COBBLE_ASSIGN(const Database database, open_database(settings));
  COBBLE_TRY(database.rollback_table(name));
  COBBLE_ASSIGN(const TableInfo table, info_of(database, name));
  return print_line(fmt::format("{} is back at version {}", name, table.version));
}

Result<void> place_table(const Settings& settings) {
  const std::string& name = settings.operands.front();
  COBBLE_ASSIGN(const Database database, open_database(settings));
  COBBLE_ASSIGN(const TableInfo table, info_of(database, name));
  const Replication replication = replication_of(settings, table.options.replication);
  COBBLE_TRY(database.place_table(name, replication));
  return print_line(
      fmt::format("{} gets {} on {}", name, describe_count(replication.replicas, "replica"),
                  replication.nodes.empty() ? "any nodes"
                                            : fmt::to_string(fmt::join(replication.nodes, ", "))));
}

Result<void> compact_table(const Settings& settings) {
  const std::string& name = settings.operands.front();
  COBBLE_ASSIGN(const Database database, open_database(settings));
  COBBLE_TRY(database.compact_table(name));
  COBBLE_ASSIGN(const TableInfo table, info_of(database, name));
  return print_line(fmt::format("compacted {} to {} in {}", name, describe_bytes(table.file_bytes),
                                describe_count(table.files, "file")));
}

}  // namespace cobble::cli

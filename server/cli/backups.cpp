// The backup and restore commands.
#include "cli/actions.hpp"
#include "cli/console.hpp"
#include "cli/interruption.hpp"

#include <fmt/format.h>

namespace cobble::cli {
namespace {

std::string describe(const BackupReport& report) {
  return fmt::format("backup {}: {}, {}, {}", report.number, describe_count(report.tables, "table"),
                     describe_count(report.files, "file"), describe_bytes(report.bytes));
}

}  // namespace

Result<void> back_up(const Settings& settings) {
  const Interruption interruption;
  BackupOptions options = settings.backup;
  options.destination = settings.operands.front();
  options.stop = interruption.token();
  COBBLE_ASSIGN(const Database database, open_database(settings));
  COBBLE_ASSIGN(const BackupReport report, database.backup(options));
  return print_line(fmt::format("wrote {}; copied {}, {}", describe(report),
                                describe_count(report.files_copied, "file"),
                                describe_bytes(report.bytes_copied)));
}

Result<void> restore(const Settings& settings) {
  const Interruption interruption;
  const RestoreOptions options{.source = settings.operands.front(),
                               .number = settings.backup_number,
                               .stop = interruption.token()};
  COBBLE_ASSIGN(const BackupReport report, Store::restore(options, store_options_of(settings)));
  return print_line("restored " + describe(report));
}

}  // namespace cobble::cli

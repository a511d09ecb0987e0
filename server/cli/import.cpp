// The commands that read sources: import, build and verify --against.
#include <cobble/compare.hpp>
#include <cobble/protocol.hpp>

#include "cli/actions.hpp"
#include "cli/console.hpp"
#include "cli/interruption.hpp"
#include "cli/progress_bar.hpp"

#include <fmt/format.h>

namespace cobble::cli {
namespace {

/// Calls `load` with the options, under a progress bar.
template <typename Load>
auto with_progress(const Settings& settings, std::stop_token stop, Load load) {
  ProgressBar bar;
  ImportOptions options = settings.import;
  options.sources.append_range(settings.operands);
  options.type = settings.requirements.type;
  options.partitions = settings.requirements.partitions;
  options.compression = settings.requirements.compression;
  options.vector_type = settings.requirements.vector_type;
  options.hash_keys = settings.requirements.hash_keys;
  options.on_progress = [&bar](const ImportProgress& progress) { bar.update(progress); };
  options.stop = std::move(stop);
  return load(options);
}

void list_examples(std::string_view verb, const std::vector<std::string>& examples,
                   std::uint64_t total) {
  for (const std::string& example : examples) {
    say(fmt::format("{} {}", verb, example));
  }
  if (total > examples.size()) {
    say(fmt::format("{} {} more", verb, total - examples.size()));
  }
}

std::string describe_records(const ImportReport& report) {
  return report.pages == 0 ? describe_count(report.records, "record")
                           : describe_count(report.records, "passage") + " as " +
                                 describe_count(report.pages, "page");
}

/// Names what was left out, and returns how a summary of the report ends.
std::string list_omissions(const ImportReport& report) {
  list_examples("ignored", report.ignored_examples, report.ignored_files);
  list_examples("skipped", report.skipped_examples, report.skipped);
  return report.skipped == 0 ? "" : "; skipped " + describe_count(report.skipped, "bad record");
}

}  // namespace

Result<void> import_sources(const Settings& settings) {
  const Interruption interruption;
  COBBLE_ASSIGN(const Table table, open_table(settings, IfMissing::create));
  COBBLE_ASSIGN(const ImportReport report,
                with_progress(settings, interruption.token(),
                              [&](const ImportOptions& options) { return table.import(options); }));
  return print_line(fmt::format("imported {} into {}, version {}{}", describe_records(report),
                                table.name(), report.version, list_omissions(report)));
}

Result<void> compare_with_sources(const Settings& settings) {
  const Interruption interruption;
  COBBLE_ASSIGN(const Table table, open_table(settings));
  COBBLE_ASSIGN(const Comparison found,
                with_progress(settings, interruption.token(), [&](const ImportOptions& options) {
                  return compare(table, options);
                }));
  const std::uint64_t findings = found.different + found.missing + found.extra;
  const std::string omissions = list_omissions(found.input) +
                                (found.only_changes ? "; only the changed keys were compared" : "");
  list_examples("found:", found.examples, findings);
  COBBLE_TRY(print_line(
      settings.json
          ? fmt::format(R"({{"equal":{},"different":{},"missing":{},"extra":{},"skipped":{}}})",
                        found.equal, found.different, found.missing, found.extra,
                        found.input.skipped)
          : fmt::format("{} equal, {} different, {} only in the sources, {} only in the table{}",
                        found.equal, found.different, found.missing, found.extra, omissions)));
  if (found.input.skipped > 0) {
    return Error{ErrorCode::invalid_value, "some records of the sources could not be compared"};
  }
  return findings == 0 ? Result<void>()
                       : Error{ErrorCode::conflict,
                               fmt::format("table {} differs from its sources in {}", table.name(),
                                           describe_count(findings, "key"))};
}

Result<void> build_shard(const Settings& settings) {
  if (settings.import.replace || settings.table != default_table) {
    say("--table and --replace have no effect on a build; give them to its import");
  }
  const Interruption interruption;
  COBBLE_ASSIGN(const BuildReport report,
                with_progress(settings, interruption.token(), [&](const ImportOptions& input) {
                  BuildOptions options = settings.build;
                  options.input = input;
                  return build(options);
                }));
  return print_line(fmt::format("built {} into {} of {} in {}{}", describe_records(report.input),
                                describe_count(report.files, "file"), describe_bytes(report.bytes),
                                report.location, list_omissions(report.input)));
}

}  // namespace cobble::cli

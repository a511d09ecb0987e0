// The events commands.
#include "cli/actions.hpp"
#include "cli/console.hpp"
#include "cli/option_kit.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cobble::cli {
namespace {

Result<Events> open_events(const Settings& settings) {
  COBBLE_ASSIGN(const Table table, open_table(settings));
  return table.events();
}

Result<void> read_events(const Settings& settings) {
  COBBLE_ASSIGN(const Events events, open_events(settings));
  EventRange range = settings.range;
  range.id = settings.operands.front();
  Paging paging{.page_size = 10'000, .limit = settings.limit};
  do {
    COBBLE_ASSIGN(const EventPage page, events.read(range, paging));
    std::string lines;
    for (const Event& event : page.events) {
      protocol::append_json(lines, event);
      lines += '\n';
    }
    COBBLE_TRY(print(lines));
    paging.page_token = page.next_page_token;
  } while (!paging.page_token.empty());
  return {};
}

Result<void> erase(const Settings& settings) {
  COBBLE_ASSIGN(const Events events, open_events(settings));
  COBBLE_TRY(events.erase(settings.operands.front()));
  return print_line("erased " + settings.operands.front());
}

template <bool blocked>
Result<void> block_id(const Settings& settings) {
  COBBLE_ASSIGN(const Events events, open_events(settings));
  COBBLE_TRY(events.set_blocked(settings.operands.front(), blocked));
  return print_line((blocked ? "blocked " : "unblocked ") + settings.operands.front());
}

Result<void> tune(const Settings& settings) {
  COBBLE_ASSIGN(const Events events, open_events(settings));
  COBBLE_ASSIGN(const TuneReport report, events.tune());
  return print_line(settings.json ? protocol::to_json(report) : report.summary);
}

Result<void> list_splits(const Settings& settings) {
  COBBLE_ASSIGN(const Events events, open_events(settings));
  COBBLE_ASSIGN(const SplitsReport report, events.splits());
  if (settings.json) {
    return print_line(protocol::to_json(report));
  }
  std::vector<Row> rows{{"ID", "BUCKET", "STATE", "EVENTS", "BEFORE", "CHILDREN", "LARGEST", ""}};
  for (const SplitInfo& split : report.splits) {
    rows.push_back(
        {protocol::quoted(split.id), fmt::format("{}/{}", split.bucket, split.event_bucket),
         split.state, std::to_string(split.events), describe_bytes(split.bytes),
         std::to_string(split.child_bytes.size()),
         describe_bytes(split.child_bytes.empty() ? 0 : std::ranges::max(split.child_bytes)),
         split.error});
  }
  return print(fmt::format(
      "mode {}; a bucket is split at {}\n{}\n{}", report.mode, describe_bytes(report.split_bytes),
      report.last_tuning.empty() ? "" : "tuned at " + report.last_tuning + '\n',
      report.splits.empty() ? "no splits\n" : align_columns(rows)));
}

Result<void> set_mode(const Settings& settings) {
  COBBLE_ASSIGN(const Events events, open_events(settings));
  COBBLE_ASSIGN(const SplitMode mode, parse_split_mode(settings.operands.front()));
  COBBLE_TRY(events.set_split_mode(mode, settings.split_bytes));
  return print_line("mode " + settings.operands.front());
}

Result<void> verify_splits(const Settings& settings) {
  COBBLE_ASSIGN(const Events events, open_events(settings));
  COBBLE_ASSIGN(const VerifyReport report, events.verify());
  return print_findings(settings, report, "event", "split");
}

Result<void> plan(const Settings& settings) {
  COBBLE_ASSIGN(const EventPlan chosen, plan_events(settings.workload));
  const EventOptions& options = chosen.options;
  if (settings.json) {
    return print_line(fmt::format(
        R"({{"slice_s":{},"bucket_s":{},"event_buckets":{},"retention_s":{},"on_target":{},"median_bucket_bytes":{},"nodes":{}}})",
        options.slice.count(), options.bucket.count(), options.event_buckets,
        options.retention->count(), chosen.on_target, chosen.median_bucket_bytes, chosen.nodes));
  }
  constexpr int day = 86'400;
  return print_line(fmt::format(
      "cobble table create {} --type events --retention {}d --slice {}d --bucket {}s "
      "--event-buckets {}\n"
      "In 10,000 simulated workloads, the median bucket has {}, and {:.0f}% have 2 to 10 MiB.\n"
      "{} are enough for 95% of them.",
      settings.table, options.retention->count() / day, options.slice.count() / day,
      options.bucket.count(), options.event_buckets, describe_bytes(chosen.median_bucket_bytes),
      100 * chosen.on_target, describe_count(chosen.nodes, "node")));
}

/// "100", or "100-5000".
Result<EventWorkload::Range> parse_range(Text text) {
  const std::size_t dash = text.find('-');
  COBBLE_ASSIGN(const double least, parse_amount(std::string_view(text).substr(0, dash)));
  COBBLE_ASSIGN(const double most, parse_amount(std::string_view(text).substr(dash + 1)));
  return EventWorkload::Range{least, most};
}

Options workload_options() {
  return {table_option(),
          json_option(),
          option("events-per-second", "N[-M]", SETTING(workload.events_per_second), parse_range,
                 "Written [1000-10000]"),
          option("event-bytes", "N[-M]", SETTING(workload.event_bytes), parse_range,
                 "Of one event [100-1000]"),
          option("ids", "N[-M]", SETTING(workload.ids), parse_range,
                 "That are written to [10000-1000000]"),
          option("reads-per-second", "N[-M]", SETTING(workload.reads_per_second), parse_range,
                 "Pages [100-1000]"),
          option("retention-days", "N[-M]", SETTING(workload.retention_days), parse_range, "[30]"),
          option("replicas", "N", SETTING(workload.replicas), count(1, max_replicas), "[3]"),
          option("node-disk", "SIZE", SETTING(workload.node_disk_bytes), parse_bytes,
                 "Of one node [3.5TB]"),
          option("node-reads", "N", SETTING(workload.node_reads_per_second), parse_amount,
                 "Pages a second of one node [20000]")};
}

Command events_command(const char* name, const char* operands, const char* help,
                       Result<void> (*run)(const Settings&), const Options& options = {}) {
  return {.group = "events",
          .name = name,
          .help = help,
          .operands = operands,
          .options = join({{table_option()}, options}),
          .run = run};
}

}  // namespace

std::vector<Command> event_commands() {
  return {
      events_command(
          "read", "ID", "Print an ID's events as JSON Lines, newest first", read_events,
          {option("start", "TIME", SETTING(range.start), parse_event_time, "The earliest"),
           option("end", "TIME", SETTING(range.end), parse_event_time,
                  "The first that is too late"),
           option("filter", "JSON", SETTING(range.filter), some_text,
                  "Items that an event must have"),
           option("limit", "N", SETTING(limit), count(0, UINT32_MAX), "The most events [all]")}),
      events_command("delete", "ID", "Erase all of an ID's events", erase),
      events_command("block", "ID", "Refuse reads and writes of an ID", block_id<true>),
      events_command("unblock", "ID", "Undo a block", block_id<false>),
      {.group = "events",
       .name = "plan",
       .help = "Choose buckets and a number of nodes for a workload",
       .options = workload_options(),
       .connects = false,
       .run = plan},
      events_command("tune", "", "Expire, split and choose future buckets now", tune,
                     {json_option()}),
      events_command("splits", "", "List the splits of wide buckets", list_splits, {json_option()}),
      events_command("mode", "MODE", "Choose whether reads use the splits: off, shadow or on",
                     set_mode,
                     {option("split-at", "SIZE", SETTING(split_bytes), parse_size,
                             "Split a bucket once one reader has had this much of it [16MiB]")}),
      events_command("verify", "", "Compare the splits with their originals", verify_splits,
                     {json_option()}),
  };
}

}  // namespace cobble::cli

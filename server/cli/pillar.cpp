// The pillar and lorry commands.
#include "cli/actions.hpp"
#include "cli/console.hpp"
#include "cli/filter.hpp"
#include "cli/interruption.hpp"
#include "cli/option_kit.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <condition_variable>

namespace cobble::cli {
namespace {

Result<Pillar> open_pillar(const Settings& settings, IfMissing if_missing = IfMissing::fail) {
  COBBLE_ASSIGN(const Database database, open_database(settings, if_missing));
  return database.pillar();
}

Result<void> print_report(std::string_view verb, const LoadReport& report) {
  for (const std::string& example : report.rejected_examples) {
    say("rejected " + example);
  }
  std::string text =
      fmt::format("{} {}; queued {}", verb, describe_count(report.documents, "document"),
                  describe_count(report.queued, "change"));
  if (report.resumed > 0) {
    text += fmt::format("; passed over {} loaded before", describe_count(report.resumed, "record"));
  }
  if (report.rejected > 0) {
    text += fmt::format("; rejected {} (see `cobble pillar rejects`)",
                        describe_count(report.rejected, "record"));
  }
  return print_line(std::move(text));
}

Result<void> load(const Settings& settings) {
  const Interruption interruption;
  COBBLE_ASSIGN(const Pillar pillar, open_pillar(settings, IfMissing::create));
  COBBLE_ASSIGN(const LoadReport report, pillar.load({settings.operands, interruption.token()}));
  return print_report("loaded", report);
}

Result<void> backfill(const Settings& settings) {
  const Interruption interruption;
  COBBLE_ASSIGN(const Pillar pillar, open_pillar(settings));
  BackfillOptions options = settings.backfill;
  options.transform = [&](std::string_view documents) {
    return run_filter(settings.backfill.name, documents, options.stop);
  };
  options.stop = interruption.token();
  COBBLE_ASSIGN(const LoadReport report, pillar.backfill(options));
  return print_report("merged parts of", report);
}

Result<void> get(const Settings& settings) {
  COBBLE_ASSIGN(const Pillar pillar, open_pillar(settings));
  COBBLE_ASSIGN(std::string json, pillar.get(settings.operands.front()));
  return print_line(std::move(json));
}

template <bool blocked>
Result<void> set_blocked(const Settings& settings) {
  COBBLE_ASSIGN(const Pillar pillar, open_pillar(settings));
  COBBLE_TRY(pillar.set_blocked(settings.operands.front(), blocked));
  return print_line((blocked ? "blocked " : "unblocked ") + settings.operands.front());
}

std::string tabulate(const std::vector<Subset>& subsets) {
  std::vector<Row> rows{{"SUBSET", "MEMBERS", "TO", "CHUNKS", "EMBEDDINGS", "WHERE"}};
  for (const Subset& subset : subsets) {
    rows.push_back(
        {subset.name, std::to_string(subset.members), subset.table + subset.feed,
         subset.chunks.empty() ? "any" : subset.chunks,
         subset.embeddings.empty() ? "all" : fmt::to_string(fmt::join(subset.embeddings, ",")),
         subset.where});
  }
  return subsets.empty() ? "no subsets\n" : align_columns(rows);
}

Result<void> set_subset(const Settings& settings) {
  COBBLE_ASSIGN(const Pillar pillar, open_pillar(settings, IfMissing::create));
  Subset subset = settings.subset;
  subset.name = settings.operands.front();
  if (!subset.feed.empty() && !subset.feed.contains("://")) {
    subset.feed = std::filesystem::absolute(subset.feed);
  }
  COBBLE_TRY(pillar.set_subset(subset));
  COBBLE_ASSIGN(PillarStatus status, pillar.status());
  std::erase_if(status.subsets, [&](const Subset& other) { return other.name != subset.name; });
  return print(tabulate(status.subsets));
}

Result<void> check_subset(const Settings& settings) {
  const Subset& subset = settings.subset;
  return subset.where.empty() || subset.table.empty() == subset.feed.empty()
             ? usage_error("a subset needs --where RULE, and --to TABLE or --feed DIR|s3://...")
             : Result<void>();
}

Result<void> list_subsets(const Settings& settings) {
  COBBLE_ASSIGN(const Pillar pillar, open_pillar(settings));
  COBBLE_ASSIGN(const PillarStatus status, pillar.status());
  return settings.json ? print_line(protocol::to_json(status)) : print(tabulate(status.subsets));
}

Result<void> drop_subset(const Settings& settings) {
  COBBLE_ASSIGN(const Pillar pillar, open_pillar(settings));
  COBBLE_TRY(pillar.drop_subset(settings.operands.front()));
  return print_line("dropped " + settings.operands.front());
}

Result<void> rebuild(const Settings& settings) {
  COBBLE_ASSIGN(const Pillar pillar, open_pillar(settings));
  COBBLE_ASSIGN(const DeliveryReport report, pillar.rebuild(settings.operands.front()));
  return print_line(fmt::format("rebuilt {} with {}", settings.operands.front(),
                                describe_count(report.puts, "page")));
}

Result<void> rejects(const Settings& settings) {
  COBBLE_ASSIGN(const Pillar pillar, open_pillar(settings));
  if (settings.clear) {
    return pillar.clear_rejects();
  }
  for (std::uint64_t after = 0;;) {
    COBBLE_ASSIGN(const std::vector<Reject> found, pillar.rejects(after));
    if (found.empty()) {
      return {};
    }
    for (const Reject& reject : found) {
      COBBLE_TRY(print_line(settings.json ? protocol::to_json(reject)
                                          : fmt::format("{}: {}: {}", reject.origin, reject.cause,
                                                        protocol::quoted(reject.record))));
      after = reject.number;
    }
  }
}

Result<void> show_pillar(const Settings& settings) {
  COBBLE_ASSIGN(const Pillar pillar, open_pillar(settings));
  COBBLE_ASSIGN(const PillarStatus status, pillar.status());
  if (settings.json) {
    return print_line(protocol::to_json(status));
  }
  std::vector<Row> queues{{"DESTINATION", "QUEUED", "OLDEST"}};
  for (const QueueStatus& queue : status.queues) {
    queues.push_back({queue.destination, std::to_string(queue.depth),
                      queue.depth == 0
                          ? ""
                          : fmt::format("{:.1f} s", static_cast<double>(queue.age_ms) / 1000)});
  }
  return print(fmt::format("{}, {}{}\n{}\n{}{}", describe_count(status.documents, "document"),
                           describe_count(status.rejects, "reject"),
                           status.rescanning ? "; a changed rule is being applied" : "",
                           status.problem.empty() ? "" : "problem: " + status.problem + '\n',
                           tabulate(status.subsets),
                           status.queues.empty() ? "" : '\n' + align_columns(queues)));
}

std::string describe(const DeliveryReport& report) {
  return fmt::format(
      "delivered {} and {}{}", describe_count(report.puts, "page"),
      describe_count(report.deletes, "delete"),
      report.rebuilds == 0 ? "" : ", with " + describe_count(report.rebuilds, "rebuild"));
}

Result<void> lorry(const Settings& settings) {
  const Interruption interruption;
  COBBLE_ASSIGN(const Pillar pillar, open_pillar(settings));
  DeliveryOptions options = settings.delivery;
  options.stop = interruption.token();
  if (!options.drain) {
    COBBLE_TRY(pillar.status());
    say("delivering");
    deliver_until_stopped(pillar, options);
    return {};
  }
  COBBLE_ASSIGN(const DeliveryReport report, pillar.deliver(options));
  return print_line(describe(report));
}

Result<std::uint64_t> parse_milliseconds(Text text) {
  COBBLE_ASSIGN(const auto time, parse_duration(text));
  return static_cast<std::uint64_t>(time.count());
}

Command command(const char* group, const char* name, const char* operands, const char* help,
                Result<void> (*run)(const Settings&), Options options = {},
                Result<void> (*check)(const Settings&) = nullptr) {
  return {group, name, help, operands, std::move(options), true, check, run};
}

Options subset_options() {
  return {option("where", "RULE", SETTING(subset.where), some_text,
                 "Such as \"metadata.rank >= 0.5 and age < 7d\""),
          option("to", "TABLE", SETTING(subset.table), some_text,
                 "The pages table that gets its members"),
          option("feed", "DIR|s3://...", SETTING(subset.feed), some_text,
                 "Or a feed of JSON Lines files"),
          option("chunks", "NAME", SETTING(subset.chunks), some_text,
                 "The chunking [that of the embeddings]"),
          option("embeddings", "A,B", SETTING(subset.embeddings), parse_list,
                 "The models [all of that chunking]")};
}

Options backfill_options() {
  return {option("exec", "COMMAND", SETTING(backfill.name), some_text,
                 "Run for each batch: JSON Lines of documents in, of parts out; required"),
          option("shard", "I/N", SETTING(backfill.shard), parse_shard,
                 "This is worker I of N, from 0 [0/1]"),
          option("batch", "N", SETTING(backfill.batch_documents), count(1, 10'000),
                 "Documents for each run [256]"),
          option("parallel", "N", SETTING(backfill.parallel), count(1, 256), "Runs at a time [2]")};
}

Options lorry_options() {
  return {option("once", "", SETTING(delivery.drain), parse_switch,
                 "Stop once the queue is empty and applied"),
          option("batch-size", "SIZE", SETTING(delivery.batch_bytes), parse_size,
                 "Cut a batch at this size [64MiB]"),
          option("batch-age", "TIME", SETTING(delivery.batch_age_ms), parse_milliseconds,
                 "Or at this age [300ms]")};
}

}  // namespace

void deliver_until_stopped(const Pillar& pillar, DeliveryOptions options) {
  using namespace std::chrono_literals;
  options.drain = false;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never;
  for (std::string told; !options.stop.stop_requested();) {
    const Result<DeliveryReport> report = pillar.deliver(options);
    const std::string problem =
        report || options.stop.stop_requested() ? "" : report.error().message;
    if (std::exchange(told, problem) != problem) {
      say(problem.empty() ? "lorry: delivering again" : "lorry: " + problem);
    }
    never.wait_for(lock, options.stop, report ? 200ms : 1s, [] { return false; });
  }
}

std::vector<Command> pillar_commands() {
  const auto check_backfill = [](const Settings& settings) {
    return settings.backfill.name.empty() ? usage_error("backfill needs --exec COMMAND")
                                          : Result<void>();
  };
  return {
      command("pillar", "load", "SOURCE...", "Merge documents from JSON; the same command resumes",
              load),
      command("pillar subset", "set", "NAME", "Make or change a subset", set_subset,
              subset_options(), check_subset),
      command("pillar subset", "list", "", "List the subsets", list_subsets, {json_option()}),
      command("pillar subset", "drop", "NAME", "Drop a subset, and the pages that only it held",
              drop_subset),
      command("pillar", "get", "URL", "Print a document", get),
      command("pillar", "block", "URL", "Keep a document out of every subset", set_blocked<true>),
      command("pillar", "unblock", "URL", "Undo a block", set_blocked<false>),
      command("pillar", "backfill", "",
              "Pass every document through a command, and merge its output", backfill,
              backfill_options(), check_backfill),
      command("pillar", "rebuild", "TABLE", "Publish a table afresh, as a new version", rebuild),
      command("pillar", "rejects", "", "List the records that were set aside", rejects,
              {json_option(),
               option("clear", "", SETTING(clear), parse_switch, "Forget them instead")}),
      command("pillar", "status", "", "Show documents, subsets and queues", show_pillar,
              {json_option()}),
      command("", "lorry", "", "Deliver Pillar's queue to its tables and feeds", lorry,
              lorry_options()),
  };
}

}  // namespace cobble::cli

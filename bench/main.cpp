// cobble-bench: a load generator, and the comparison with peers. See docs/performance.md.
#include "cases.hpp"
#include "failure.hpp"
#include "fill.hpp"

#include <cobble/client.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <ranges>

namespace cobble::bench {
namespace {

struct Case {
  std::string_view name;
  std::string_view summary;
  void (*run)(Contest&);
};

constexpr std::array cases{
    Case{"cached", "in process, from memory", in_process_cached},
    Case{"disk", "in process, from disk", in_process_from_disk},
    Case{"network-cached", "over loopback, from memory", network_cached},
    Case{"network-disk", "over loopback, with 8 times the cache in data", network_from_disk},
    Case{"small-values", "over loopback, values of 100 B", network_small_values},
    Case{"open-loop", "latency at a fixed rate, with mixed sizes and hot keys", network_open_loop},
    Case{"clients", "DynamoDB's protocol, Python and the command line", clients},
    Case{"select", "over loopback, the best 3 passages of 12 pages", select_passages},
    Case{"long-query", "the same, with a query of 3,072 floats", select_long_query},
    Case{"scoring", "in process, each vector type", score_in_process},
    Case{"import", "loading JSON Lines", import_pages},
    Case{"overload", "ten times the capacity, over 64 times the connections", overload},
    Case{"memory", "peak resident memory, with 10 times the cache in data", resident_memory},
    Case{"ingest", "loading built batch files, locally and from S3", ingest},
    Case{"during-ingest", "reads while twice the table is ingested", reads_during_ingest},
    Case{"overwrites", "disk use, with 90% of the keys overwritten 20 times", overwrites},
    Case{"writes", "one durable batch at a time", durable_writes},
    Case{"one-key-writes", "files and descriptors under many small writes", one_key_writes},
    Case{"many-keys", "2 and 20 million keys with values of 100 B", many_keys},
    Case{"cluster", "three nodes: what routing costs", cluster_routing},
    Case{"cluster-faults", "three nodes that freeze, die, slow down and stall", cluster_faults},
    Case{"cluster-hedges", "memory and descriptors over 20,000 hedges", cluster_hedges},
    Case{"pillar", "loading documents beside a plain table, and delivering them", pillar_load},
    Case{"pillar-serving", "how soon a document is served, and reads during a backfill",
         pillar_serving},
    Case{"events", "loading, paging and scanning, beside PostgreSQL", events_beside_postgres},
    Case{"wide-id", "in process, one ID of half the data, whole and split", wide_id},
    Case{"hot-id", "six nodes, and many readers of one wide ID", hot_id},
};

void print_help() {
  print_line(std::string(usage()) + "\nCases:");
  for (const Case& entry : cases) {
    std::string name(entry.name);
    name.resize(24, ' ');
    print_line("  " + name + std::string(entry.summary));
  }
}

std::vector<Case> chosen_cases(const std::vector<std::string>& names) {
  std::vector<Case> chosen;
  for (const std::string& name : names) {
    const auto* found = std::ranges::find(cases, name, &Case::name);
    if (found == cases.end()) {
      throw WrongUsage("there is no case named '" + name + "'");
    }
    chosen.push_back(*found);
  }
  return names.empty() ? std::ranges::to<std::vector>(cases) : chosen;
}

void compare(const Options& options) {
  const std::vector<Case> chosen = chosen_cases(options.operands);
  const std::string network = enter_private_network(!options.host_network);
  print_line("Cobble " + std::string(release()) + " on " + describe_machine() + "; " + network);
  std::vector<Verdict> summary;
  for (const Case& entry : chosen) {
    const std::string name(entry.name);
    print_line("\n== " + name + ": " + std::string(entry.summary));
    Contest contest(options);
    entry.run(contest);
    for (Verdict verdict : contest.verdicts()) {
      verdict.subject.insert(0, name + ": ");
      summary.push_back(std::move(verdict));
    }
  }
  print_line("\n== Ratios of medians; above 1, the first is faster");
  print_verdicts(summary);
}

Endpoint endpoint_of(const Options& options) {
  if (options.operands.size() != 1) {
    throw WrongUsage(options.command + " takes one URL");
  }
  std::string_view url = options.operands.front();
  Endpoint endpoint{.table = options.table, .token = options.token};
  if (url.starts_with("redis://") && !options.json) {
    endpoint.protocol = Protocol::redis;
  } else if (url.starts_with("http://")) {
    endpoint.protocol = options.json ? Protocol::http_json : Protocol::http_binary;
  } else {
    throw WrongUsage("the URL must begin with http://, or without --json with redis://");
  }
  url.remove_prefix(url.find("://") + 3);
  endpoint.address = url.substr(0, url.find('/'));
  if (!endpoint.address.contains(':')) {
    throw WrongUsage("the URL names no port");
  }
  return endpoint;
}

void fill(const Options& options) {
  const Endpoint endpoint = endpoint_of(options);
  const Workload workload = options.workload();
  if (endpoint.protocol == Protocol::redis) {
    fill_redis(endpoint, workload.dataset());
  } else {
    const Client client =
        Client::connect({.url = "http://" + endpoint.address, .token = endpoint.token}).value();
    fill_table(client.table(endpoint.table).value(), workload.dataset(), options.directory);
  }
  print_line("Wrote " + std::to_string(workload.dataset().records()) + " records.");
}

void load(const Options& options) {
  const Endpoint endpoint = endpoint_of(options);
  const Workload workload = options.workload();
  NetworkLoad generator(endpoint, workload, options.traffic, options.server_pid);
  print_line(workload.description());
  // The timed part starts a trace at its beginning, and does not repeat the warm-up's keys.
  generator.run(
      {.seconds = options.warm_up_seconds, .check = Check::every_byte, .first_draw = scramble(0)});
  print_outcomes({{.name = endpoint.address,
                   .rounds = {generator.run({.seconds = options.seconds.value_or(10)})}}});
}

void run(int count, char** arguments) {
  const Options options = parse_options(count, arguments);
  if (options.help) {
    print_help();
  } else if (options.command == "compare") {
    ensure_huge_heap(arguments);
    compare(options);
  } else if (options.command == "fill") {
    fill(options);
  } else if (options.command == "load") {
    load(options);
  } else {
    throw WrongUsage("the command must be compare, fill or load");
  }
}

}  // namespace
}  // namespace cobble::bench

int main(int count, char** arguments) {
  namespace bench = cobble::bench;
  try {
    bench::catch_interrupts();
    bench::run(count, arguments);
    return 0;
  } catch (const bench::WrongUsage& wrong) {
    std::fprintf(stderr, "cobble-bench: %s\nSee cobble-bench --help.\n", wrong.what());
    return 2;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "cobble-bench: %s\n", failure.what());
    return 1;
  }
}

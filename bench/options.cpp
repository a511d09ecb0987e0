#include "options.hpp"

#include "failure.hpp"

#include <getopt.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <sstream>

namespace cobble::bench {
namespace {

constexpr std::string_view usage_text = R"(Usage:
  cobble-bench compare [CASE...]  start Cobble and its peers on loopback, and print ratios
  cobble-bench fill URL           write generated records to a running server
  cobble-bench load URL           read them back under load, and check them
A URL is http://HOST:PORT or redis://HOST:PORT. Sizes take KiB, MiB, GiB, KB, MB and GB.

Data and keys; give fill and load the same:
  --data-size SIZE        of all values together [1GiB]
  --value-size SIZE[-SIZE]  [50KB]
  --keys N[-N]            in a batch [12]
  --zipf EXPONENT         skewed keys, such as 0.99 [uniform]
  --trace FILE            replay keys, one a line; each distinct line becomes one record
  --connections N         [4]
  --directory DIR         for temporary data; on the disk that you want to measure [.]

fill and load:
  --table NAME            [bench]
  --token TOKEN           [$COBBLE_TOKEN]
  --json                  ask for JSON replies instead of binary ones
  --rate N                open loop: N batches a second, latency from when each was due
  --seconds N             [10]
  --warm-up SECONDS       not timed; every byte is compared [2]
  --server-pid PID        also report that process's CPU time and disk reads

compare:
  --seconds N             of one round [0.4]
  --rounds N              [5]
  --cobble PROGRAM        [the one beside cobble-bench]
  --valkey, --redis, --kvrocks, --fio, --minio PROGRAM   [on PATH; a missing one is skipped]
  --postgres SCRIPT       the path of scripts/postgres, for the cases that need PostgreSQL
  --client SCRIPT         the path of bench/client.py, for the case clients
  --python PROGRAM        to run that; it needs redis-py and boto3 [python3]
  --cache SIZE            of Cobble and Kvrocks, in the cases clients and cluster
  --host-network          do not move into a private network namespace
)";

template <typename Number>
Number parse_number(std::string_view text, Number least, Number most) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool in_range = number >= least && number <= most;
  if (error != std::errc{} || end != text.data() + text.size() || !in_range) {
    std::ostringstream message;
    message << "'" << text << "' is not a number from " << least << " to " << most;
    throw WrongUsage(message.str());
  }
  return number;
}

std::uint64_t parse_size(std::string_view text, Range allowed) {
  constexpr std::array<std::pair<std::string_view, std::uint64_t>, 8> units{{{"KiB", kibibyte},
                                                                             {"MiB", mebibyte},
                                                                             {"GiB", gibibyte},
                                                                             {"KB", 1000},
                                                                             {"MB", 1'000'000},
                                                                             {"GB", 1'000'000'000},
                                                                             {"B", 1},
                                                                             {"", 1}}};
  const auto [suffix, scale] =
      *std::ranges::find_if(units, [&](const auto& unit) { return text.ends_with(unit.first); });
  text.remove_suffix(suffix.size());
  return scale * parse_number(text, (allowed.least + scale - 1) / scale, allowed.most / scale);
}

Range parse_range(std::string_view text, Range allowed) {
  const std::size_t dash = text.find('-');
  const std::uint64_t least = parse_size(text.substr(0, dash), allowed);
  return {least, dash == std::string_view::npos
                     ? least
                     : parse_size(text.substr(dash + 1), {least, allowed.most})};
}

struct Rule {
  const char* name;
  std::function<void(std::string_view)> apply;
  int argument = required_argument;
};

std::vector<Rule> rules_for(Options& to) {
  using Text = std::string_view;
  const auto text = [](const char* name, std::string& field) {
    return Rule{name, [&field](Text value) { field = value; }};
  };
  const auto flag = [](const char* name, bool& field) {
    return Rule{name, [&field](Text) { field = true; }, no_argument};
  };
  const auto number = [](const char* name, auto& field, auto least, auto most) {
    return Rule{name,
                [&field, least, most](Text value) { field = parse_number(value, least, most); }};
  };
  const auto range = [](const char* name, Range& field, Range allowed) {
    return Rule{name, [&field, allowed](Text value) { field = parse_range(value, allowed); }};
  };
  return {
      flag("help", to.help),
      {"data-size", [&to](Text value) { to.data_bytes = parse_size(value, {1, 1UL << 50U}); }},
      range("value-size", to.value_bytes, {Dataset::least_value_bytes, max_value_bytes}),
      range("keys", to.batch_keys, {1, max_keys_per_read}),
      number("zipf", to.zipf, 0.0, 10.0),
      text("trace", to.trace),
      number("connections", to.traffic.connections, 1U, 1000U),
      text("directory", to.directory),
      text("table", to.table),
      text("token", to.token),
      flag("json", to.json),
      number("rate", to.traffic.rate, 0.1, 1e7),
      number("seconds", to.seconds, 0.001, 1e6),
      number("warm-up", to.warm_up_seconds, 0.0, 1e6),
      number("server-pid", to.server_pid, 1, 1 << 30),
      number("rounds", to.rounds, 1U, 1000U),
      text("cobble", to.cobble),
      text("valkey", to.valkey),
      text("redis", to.redis),
      text("kvrocks", to.kvrocks),
      text("fio", to.fio),
      text("minio", to.minio),
      text("postgres", to.postgres),
      text("client", to.client),
      text("python", to.python),
      {"cache", [&to](Text value) { to.cache_bytes = parse_size(value, {mebibyte, 1UL << 50U}); }},
      flag("host-network", to.host_network),
  };
}

}  // namespace

std::string_view usage() { return usage_text; }

Options parse_options(int count, char** arguments) {
  Options options;
  options.cobble = std::filesystem::read_symlink("/proc/self/exe").replace_filename("cobble");
  if (const char* token = std::getenv("COBBLE_TOKEN"); token != nullptr) {
    options.token = token;
  }

  const std::vector<Rule> rules = rules_for(options);
  std::vector<option> table(rules.size() + 1);
  for (std::size_t index = 0; index < rules.size(); ++index) {
    // Distinct values make getopt refuse an abbreviation that fits two options.
    table[index] = {rules[index].name, rules[index].argument, nullptr, static_cast<int>(index)};
  }
  for (int found = 0; (found = getopt_long(count, arguments, "", table.data(), nullptr)) != -1;) {
    if (found == '?') {
      throw WrongUsage("the options were not understood");
    }
    try {
      rules[found].apply(optarg == nullptr ? "" : optarg);
    } catch (const WrongUsage& wrong) {
      throw WrongUsage(std::string("--") + rules[found].name + ": " + wrong.what());
    }
  }
  if (options.zipf && !options.trace.empty()) {
    throw WrongUsage("--zipf and --trace exclude each other");
  }
  if (optind < count) {
    options.command = arguments[optind];
    options.operands.assign(arguments + optind + 1, arguments + count);
  }
  return options;
}

Workload Options::workload() const {
  if (!trace.empty()) {
    Trace requests = Trace::read(trace);
    Dataset dataset(value_bytes, requests.records);
    return Workload::replay(std::move(dataset), batch_keys, std::move(requests));
  }
  Dataset dataset = Dataset::holding(data_bytes, value_bytes);
  return zipf ? Workload::zipf(std::move(dataset), batch_keys, *zipf)
              : Workload::uniform(std::move(dataset), batch_keys);
}

}  // namespace cobble::bench

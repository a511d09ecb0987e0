// Three nodes under an open loop: what routing costs, and what a failing node does to reads.
#include "cases.hpp"
#include "cluster_rig.hpp"
#include "failure.hpp"
#include "fill.hpp"

#include <fmt/format.h>
#include <malloc.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <map>
#include <mutex>
#include <ranges>

namespace cobble::bench {
namespace {

using namespace std::chrono_literals;

constexpr double usual_rate = 400;

/// A sixteenth of the data. A batch has 10 to 15 keys, unless `--keys` is changed.
Workload cluster_workload(const Contest& contest) {
  Options options = contest.options();
  options.data_bytes /= 16;
  const Range usual = Options().batch_keys;
  if (options.batch_keys.least == usual.least && options.batch_keys.most == usual.most) {
    options.batch_keys = {10, 15};
  }
  return options.workload();
}

/// Batches fall due at a fixed rate, and each one's latency counts from then. A failed read throws.
Sample open_loop(const Contest& contest, const Client& client, const Workload& workload,
                 double seconds) {
  constexpr unsigned callers = 48;
  static std::uint64_t rounds = 0;
  const Round round{.first_draw = ++rounds << 32U};
  const double rate = contest.options().traffic.rate.value_or(usual_rate);
  const auto batches = static_cast<std::uint64_t>(seconds * rate) + 1;
  const Table table = client.table(Endpoint{}.table).value();
  const Clock::time_point start = after(Clock::now(), 0.02);
  std::atomic<std::uint64_t> next = 0;
  std::mutex adding;
  Sample total{.seconds = seconds, .batches = batches};
  run_threads(callers, [&](unsigned caller) {
    BatchSource source(workload, round, caller);
    Batch batch;
    for (std::uint64_t number = next++; number < batches; number = next++) {
      source.next(batch);
      std::vector<std::string_view> keys(batch.size());
      std::ranges::transform(batch, keys.begin(), &Key::text);
      const Clock::time_point due = after(start, static_cast<double>(number) / rate);
      std::this_thread::sleep_until(due);
      const Values values = table.batch_get(keys).value();
      const auto latency = Clock::now() - due;
      const std::lock_guard lock(adding);
      total.latency.add(latency);
      for (std::size_t index = 0; index < batch.size(); ++index) {
        workload.dataset().check(batch[index], values[index], Check::stamps);
        total.bytes += values[index]->size();
      }
      throw_if_interrupted();
    }
  });
  return total;
}

void fill(const Contest& contest, const ClusterRig& rig, const Workload& workload) {
  fill_table(rig.client().table(Endpoint{}.table).value(), workload.dataset(),
             contest.scratch() / "");
  rig.settle();
  for (const ClusterRig::Node& node : rig.nodes) {
    const Table table =
        rig.client({.url = node.address, .route = false}).table(Endpoint{}.table).value();
    for (std::uint64_t record = 0; record < 2 * workload.dataset().records(); ++record) {
      table.batch_get({Key(record % workload.dataset().records()).text()}).value();
    }
  }
}

/// The rounds of each named condition.
class Trials {
 public:
  void add(const std::string& name, Sample sample) {
    outcomes_[name].name = name;
    outcomes_[name].rounds.push_back(std::move(sample));
  }
  [[nodiscard]] double ratio(int percent, const std::string& name, const std::string& to) const {
    return at(percent, name) / at(percent, to);
  }
  void print() const {
    const auto all = outcomes_ | std::views::values | std::ranges::to<std::vector>();
    print_outcomes(all);
  }

 private:
  [[nodiscard]] double at(int percent, const std::string& name) const {
    return outcomes_.at(name).total().latency.microseconds_at(percent).value();
  }

  std::map<std::string, Outcome> outcomes_;
};

std::uint64_t relayed_reads(const ClusterRig& rig) {
  std::uint64_t reads = 0;
  for (const ClusterRig::Node& node : rig.nodes) {
    reads += node.relay->reads();
  }
  return reads;
}

double slowest_write_to_all(const ClusterRig& rig, unsigned writes) {
  const Table table = rig.client().create_table("fresh", {.type = ValueType::text}).value();
  rig.settle();
  std::vector<Table> copies;
  copies.reserve(rig.nodes.size());
  for (const ClusterRig::Node& node : rig.nodes) {
    copies.push_back(rig.client({.url = node.address, .route = false}).table("fresh").value());
  }
  double slowest = 0;
  for (unsigned turn = 0; turn < writes; ++turn) {
    const std::string value = std::to_string(turn);
    table.write({{"a", value}, {"b", value}, {"c", value}}).value();
    const Clock::time_point committed = Clock::now();
    for (const Table& copy : copies) {
      rig.nodes.front().process->wait_until([&] {
        const Values values = copy.batch_get({"a", "b", "c"}).value();
        return values[0] == value && values[1] == value && values[2] == value;
      });
    }
    slowest = std::max(slowest, seconds_since(committed));
  }
  return slowest;
}

/// The node in the caller's zone fails as each round begins.
void one_node_fails(Contest& contest, ClusterRig& rig, const Workload& workload, double seconds) {
  ClusterRig::Node& victim = rig.nodes.front();
  Trials trials;
  const auto trial = [&](const std::string& name, const auto& harm, const auto& mend) {
    rig.settle();
    const Client client = rig.client();
    open_loop(contest, client, workload, seconds / 4);
    harm();
    trials.add(name, open_loop(contest, client, workload, seconds));
    mend();
  };
  for (unsigned round = 0; round < contest.options().rounds; ++round) {
    trial("healthy", [] {}, [] {});
    trial(
        "frozen", [&] { kill(victim.process->id(), SIGSTOP); },
        [&] { kill(victim.process->id(), SIGCONT); });
    trial(
        "50 ms slower", [&] { victim.relay->delay(1, 50ms); },
        [&] { victim.relay->delay(0, 0ms); });
    trial(
        "killed", [&] { kill(victim.process->id(), SIGKILL); },
        [&] {
          victim.process.reset();
          rig.start(victim);
          rig.settle();
          open_loop(contest, rig.client(), workload, seconds / 2);  // Its cache fills again.
        });
  }
  trials.print();
  for (const std::string name : {"frozen", "killed", "50 ms slower"}) {
    contest.record(
        judge_ceiling("p99, " + name + " / healthy", trials.ratio(99, name, "healthy"), 2));
  }
}

void all_nodes_stall(Contest& contest, ClusterRig& rig, const Workload& workload, double seconds) {
  const auto delay_all = [&](double share, std::chrono::milliseconds time) {
    std::ranges::for_each(rig.nodes, [&](auto& node) { node.relay->delay(share, time); });
  };
  const Client hedging = rig.client();
  const Client plain = rig.client({.zone = "a", .hedge_budget = 0});
  Trials trials;
  double batches = 0;
  double requests = 0;
  const auto counted = [&](double time) {
    const std::uint64_t before = relayed_reads(rig);
    Sample sample = open_loop(contest, hedging, workload, time);
    requests += static_cast<double>(relayed_reads(rig) - before);
    batches += static_cast<double>(sample.batches);
    return sample;
  };
  delay_all(0.02, 20ms);
  open_loop(contest, hedging, workload, seconds / 4);
  for (unsigned round = 0; round < contest.options().rounds; ++round) {
    trials.add("stalls, hedged", counted(seconds));
    trials.add("stalls, not hedged", open_loop(contest, plain, workload, seconds));
  }
  contest.record(judge_ratio("p99 under stalls, not hedged / hedged",
                             trials.ratio(99, "stalls, not hedged", "stalls, hedged"),
                             {.must = 5}));
  contest.record(judge_ceiling("Requests / batches under stalls", requests / batches, 1.05));

  delay_all(0, 0ms);
  open_loop(contest, hedging, workload, seconds);  // The budget fills.
  delay_all(1, 50ms);
  for (const std::string period : {"its first second", "later"}) {
    batches = requests = 0;
    trials.add("all slow, " + period,
               counted(period == "later" ? seconds : std::min(seconds, 1.0)));
    contest.record(
        judge_ceiling("Requests / batches, all slow, " + period, requests / batches, 1.05));
  }
  delay_all(0, 0ms);
  trials.print();
}

/// Of the caller's process, in which the router runs.
void many_hedges(Contest& contest, ClusterRig& rig) {
  const Client client = rig.client({.zone = "a", .hedge_budget = 1});
  const Table table = client.table("small").value();
  table.batch_get({"key"}, {.after = table.put("key", "value").value()}).value();

  std::ranges::for_each(rig.nodes, [](auto& node) { node.relay->delay(0.02, 4ms); });
  const auto after_hedges = [&](std::uint64_t count) {
    while (metric(client, "cobble_client_hedges_sent_total") < count) {
      run_threads(3, [&](unsigned) {
        for (int read = 0; read < 500; ++read) {
          table.batch_get({"key"}).value();
        }
      });
      throw_if_interrupted();
    }
    const std::filesystem::directory_iterator descriptors(fmt::format("/proc/{}/fd", getpid()));
    const auto held = std::pair(static_cast<double>(mallinfo2().uordblks),
                                static_cast<double>(std::distance(descriptors, {})));
    print_line(fmt::format("After {} hedges: {} bytes of heap, {} descriptors", count, held.first,
                           held.second));
    return held;
  };
  const std::uint64_t hedges = 20'000 * contest.options().data_bytes / gibibyte;
  const auto before = after_hedges(hedges / 4);
  const auto after = after_hedges(hedges + (hedges / 4));
  contest.record(
      judge_ceiling("Heap, after the hedges / before", after.first / before.first, 1.25));
  contest.record(
      judge_ceiling("Descriptors, after the hedges / before", after.second / before.second, 1.25));
}

}  // namespace

void cluster_hedges(Contest& contest) {
  if (const auto postgres = PostgresServer::start(contest)) {
    ClusterRig rig(contest, *postgres, 3, ClusterRig::Relays::each);
    many_hedges(contest, rig);
  }
}

void cluster_routing(Contest& contest) {
  const auto postgres = PostgresServer::start(contest);
  if (!postgres) {
    return;
  }
  ClusterRig rig(contest, *postgres, 3, ClusterRig::Relays::none);
  const Workload workload = cluster_workload(contest);
  fill(contest, rig, workload);
  const Client client = rig.client();
  const std::map<std::string, Client> ways{
      {"one node", rig.client({.url = rig.nodes.front().address, .route = false})},
      {"Client", client},
      {"cobble route", rig.client({.url = rig.start_router(), .route = false})}};
  const double seconds = contest.options().seconds.value_or(2);
  Trials trials;
  for (unsigned round = 0; round <= contest.options().rounds; ++round) {
    for (const auto& [name, way] : ways) {
      const pid_t node = rig.nodes.front().process->id();
      const Usage node_before = usage_of(node);
      const Usage before = usage_of(getpid());
      Sample sample = open_loop(contest, way, workload, seconds);
      sample.server = usage_of(node) - node_before;
      sample.client = usage_of(getpid()) - before;
      if (round > 0) {
        trials.add(name, std::move(sample));
      }
    }
  }
  trials.print();
  contest.record(
      judge_ceiling("p50, Client / one node", trials.ratio(50, "Client", "one node"), 1.2));
  contest.record(judge_ceiling("p50, cobble route / one node",
                               trials.ratio(50, "cobble route", "one node"), 2.2));
  const auto near = static_cast<double>(metric(client, "cobble_client_same_zone_bytes_total"));
  const auto far = static_cast<double>(metric(client, "cobble_client_cross_zone_bytes_total"));
  contest.record(
      judge_ratio("Bytes that stay in the zone / all", near / (near + far), {.must = 0.95}));
  contest.record(judge_ceiling("Seconds from a commit until every replica shows it, at worst",
                               slowest_write_to_all(rig, 4 * contest.options().rounds), 1));
}

void cluster_faults(Contest& contest) {
  const auto postgres = PostgresServer::start(contest);
  if (!postgres) {
    return;
  }
  ClusterRig rig(contest, *postgres, 3, ClusterRig::Relays::each);
  const Workload workload = cluster_workload(contest);
  fill(contest, rig, workload);
  const double seconds = contest.options().seconds.value_or(3);
  one_node_fails(contest, rig, workload, seconds);
  all_nodes_stall(contest, rig, workload, seconds);
}

}  // namespace cobble::bench

// Placement and steering, driven with made-up clusters. `cobble-tests "[simulation]" -s` prints the
// figures of the largest.
#include "base/hash.hpp"
#include "cluster/placement.hpp"
#include "cluster/placer.hpp"
#include "cluster/steering.hpp"
#include "support/test.hpp"

#include <algorithm>
#include <random>
#include <ranges>
#include <set>

namespace cobble::test {
namespace {

using namespace std::chrono_literals;

struct Simulation {
  Simulation(unsigned nodes, unsigned zones, std::uint32_t partitions) {
    for (unsigned node = 0; node < nodes; ++node) {
      add_node(std::to_string(node % zones));
    }
    map.versions.push_back(
        {{.id = VersionId{1}, .table = "t", .options = {.partitions = partitions}},
         Placement(partitions)});
  }

  NodeRow& add_node(std::string zone) {
    const auto number = static_cast<std::uint32_t>(map.nodes.size() + 1);
    return map.nodes.emplace_back(NodeRow{NodeId{number}, std::to_string(number), std::move(zone)});
  }
  Placement& placement() { return map.versions.front().placement; }

  bool plan() {
    auto changed = plan_placements(map);
    if (!changed.empty()) {
      placement() = changed.begin()->second;
    }
    return !changed.empty();
  }

  /// Plans and builds until nothing changes. Returns how many copies were built.
  std::size_t settle() {
    std::size_t built = 0;
    for (int rounds = 0; plan(); ++rounds) {
      REQUIRE(rounds < 5);
      for (std::vector<Copy>& copies : placement()) {
        for (Copy& copy : copies) {
          if (map.node(copy.node)->health == Health::up) {
            built += std::exchange(copy.state, CopyState::serving) == CopyState::building ? 1 : 0;
          }
        }
      }
    }
    return built;
  }

  std::size_t load_of(NodeId node) {
    std::size_t load = 0;
    for (const std::vector<Copy>& copies : placement()) {
      load += std::ranges::count(copies, node, &Copy::node);
    }
    return load;
  }

  /// The fewest zones, and the fewest nodes, that any partition lies in.
  std::pair<std::size_t, std::size_t> least_spread() {
    std::pair least(SIZE_MAX, SIZE_MAX);
    for (const std::vector<Copy>& copies : placement()) {
      std::set<std::string> zones;
      std::set<NodeId> nodes;
      for (const Copy& copy : copies) {
        zones.insert(map.node(copy.node)->zone);
        nodes.insert(copy.node);
      }
      least = {std::min(least.first, zones.size()), std::min(least.second, nodes.size())};
    }
    return least;
  }

  ClusterMap map;
};

}  // namespace

TEST_CASE("200 nodes share 4,096 partitions evenly, and the fewest move", "[simulation]") {
  Simulation cluster(200, 3, 4096);
  CHECK(cluster.settle() == 3 * 4096);
  CHECK(cluster.least_spread() == std::pair<std::size_t, std::size_t>(3, 3));
  std::set<std::size_t> loads;
  for (const NodeRow& node : cluster.map.nodes) {
    loads.insert(cluster.load_of(node.id));
  }
  CHECK(loads == std::set<std::size_t>{61, 62, 63});  // One zone has a node fewer.

  const NodeId joined = cluster.add_node("2").id;
  const std::size_t moved_in = cluster.settle();
  CHECK(moved_in == cluster.load_of(joined));
  CHECK(moved_in == 61);

  NodeRow& failing = cluster.map.nodes[7];
  const std::size_t held = cluster.load_of(failing.id);
  failing.health = Health::down;
  CHECK_FALSE(cluster.plan());
  failing.health = Health::lost;
  CHECK(cluster.settle() == held);
  CHECK(cluster.load_of(failing.id) == 0);
  CHECK(cluster.least_spread().first == 3);
}

TEST_CASE("batches over 200 nodes stay in their zone and load it evenly", "[simulation]") {
  Simulation cluster(200, 3, 4096);
  cluster.settle();
  const std::size_t failing = 3;
  const Viewpoint from{
      cluster.map, "0",
      [&](std::size_t node) { return Conduct::Standing{.failing = node == failing}; }, 1ms};
  std::mt19937_64 dice(1);
  std::map<std::size_t, double> keys_by_node;
  double requests = 0;
  double crossing = 0;
  constexpr int batches = 3000;
  for (int batch = 0; batch < batches; ++batch) {
    std::vector<Candidates> wanted(12);
    for (Candidates& candidates : wanted) {
      candidates = rank_copies(from, cluster.placement()[dice() % 4096]);
    }
    std::set<std::size_t> asked;
    for (const Candidate& chosen : choose_nodes(wanted, batch)) {
      asked.insert(chosen.node);
      keys_by_node[chosen.node] += 1;
      crossing += chosen.tier == Tier::far ? 1 : 0;
    }
    requests += static_cast<double>(asked.size());
  }
  CHECK_FALSE(keys_by_node.contains(failing));
  CHECK(requests / batches < 11.2);
  CHECK(crossing / (12 * batches) < 0.02);
  const double busiest = std::ranges::max(std::views::values(keys_by_node));
  CHECK(busiest / (12.0 * batches / 67) < 1.2);
}

TEST_CASE("no change of nodes takes a partition's last copies before others have them") {
  std::mt19937 dice(GENERATE(1, 2, 3, 4, 5, 6));
  Simulation cluster(3 + (dice() % 4), 1 + (dice() % 4), 24);
  cluster.settle();
  for (int turn = 0; turn < 60; ++turn) {
    NodeRow& node = cluster.map.nodes[dice() % cluster.map.nodes.size()];
    switch (dice() % 4) {
      case 0: node.draining = !node.draining; break;
      case 1: node.health = static_cast<Health>(dice() % 3); break;
      case 2: cluster.add_node(std::to_string(dice() % 4)); break;
      default: cluster.settle();
    }
    cluster.plan();
    const auto is_kept = [](const std::vector<Copy>& copies) {
      return std::ranges::count(copies, CopyState::serving, &Copy::state) >= 3;
    };
    REQUIRE(std::ranges::all_of(cluster.placement(), is_kept));
    REQUIRE_FALSE(cluster.plan());
  }
}

TEST_CASE("a batch goes to few nodes, and around one that is slow, stuck or lagging") {
  Simulation cluster(6, 1, 2);
  const auto copy = [](std::uint32_t node) { return Copy{NodeId{node + 1}, CopyState::serving}; };
  cluster.placement() = {{copy(0), copy(1), copy(2)}, {copy(2), copy(3), copy(4)}};
  std::vector<Conduct::Standing> standings(6, {.typical = 500us});
  const auto uses_common_node = [&] {
    const Viewpoint from{cluster.map, "", [&](std::size_t node) { return standings[node]; }, 1ms};
    const auto chosen = choose_nodes(std::vector{rank_copies(from, cluster.placement()[0]),
                                                 rank_copies(from, cluster.placement()[1])},
                                     0);
    return chosen[0].node == 2 && chosen[1].node == 2;
  };
  CHECK(uses_common_node());
  standings[2] = {.typical = 50ms};
  CHECK_FALSE(uses_common_node());
  standings[2] = {.in_flight = 2, .silence = 10ms};
  CHECK_FALSE(uses_common_node());
  standings[2] = {};
  cluster.placement()[0][2].state = CopyState::lagging;
  CHECK_FALSE(uses_common_node());
}

TEST_CASE("hedges stay within their share of the successes in every second") {
  HedgeBudget budget(0.05);
  CHECK_FALSE(budget.spend(1));
  Instant now = std::chrono::steady_clock::now();
  for (int second = 0; second < 6; ++second) {
    int spent = 0;
    for (int success = 0; success < 1000; ++success) {
      budget.note_success(now += 1ms);
      while (second % 3 != 1 && budget.spend(1)) {  // It saves up in between.
        ++spent;
      }
    }
    CHECK(spent <= 50);
    CHECK((spent >= 39 || second % 3 == 1));
  }
}

TEST_CASE("the hedge delay follows the usual latency of that size, and not its rare stalls") {
  HedgeDelays delays;
  for (int turn = 0; turn < 1000; ++turn) {
    delays.note(12, turn % 50 == 0 ? 20ms : 1ms);
    delays.note(5000, 100ms);
  }
  CHECK(delays.delay(10) == 1500us);
  CHECK(delays.delay(5000) == 150ms);
}

TEST_CASE("one stall does not make a node slow, and one that has recovered is soon trusted") {
  Conduct conduct;
  Instant now = Instant() + 1h;
  const auto answer = [&](int together, Latency latency) {
    for (int count = 0; count < together; ++count) {
      conduct.note_sent(now);
    }
    now += latency;
    for (int count = 0; count < together; ++count) {
      conduct.note_answered(now, latency);
    }
    return conduct.standing(now).typical;
  };
  CHECK(answer(1, 30ms) == std::nullopt);
  for (int turn = 0; turn < 5; ++turn) {
    CHECK(answer(1, 1ms) == 1ms);
  }
  CHECK(answer(8, 20ms) == 1ms);
  CHECK(answer(1, 20ms) == 1ms);
  for (int turn = 0; turn < 3; ++turn) {
    CHECK(answer(1, 20ms) == 20ms);
  }
  int probes = 0;
  for (const Instant end = now + 10s; now < end; now += 1ms) {
    probes += conduct.take_probe(now) ? 1 : 0;
  }
  CHECK(probes >= 20);
  CHECK(probes <= 25);
  for (int turn = 0; turn < 2; ++turn) {
    CHECK(answer(1, 1ms) == 20ms);
    CHECK(conduct.take_probe(now += 20ms));
  }
  CHECK(answer(1, 1ms) == 1ms);
}

TEST_CASE("the placer forgives the silence of an outage, and shuns only a copy that stays behind") {
  Simulation cluster(3, 3, 1);
  cluster.settle();
  Placer placer({.replace_after = 60s, .max_lag = 10s});
  Reports reports{.now = 1'000'000};
  CHECK(placer.review(cluster.map, reports, reports.now - 1000).health.empty());
  CHECK(placer.review(cluster.map, reports, reports.now - 5000).health.at(NodeId{1}) ==
        Health::down);
  CHECK(placer.review(cluster.map, reports, 0).health.at(NodeId{1}) == Health::lost);

  const auto state_after = [&](std::int64_t seconds, std::uint64_t best, std::uint64_t own) {
    reports.now += 1000 * seconds;
    for (const NodeRow& node : cluster.map.nodes) {
      reports.nodes[node.id].seen_at = reports.now;
      reports.nodes[node.id].copies[{VersionId{1}, 0}] = {true, node.id == NodeId{1} ? own : best};
    }
    for (const auto& [version, placement] : placer.review(cluster.map, reports, 0).placements) {
      cluster.placement() = placement;
    }
    return std::ranges::find(cluster.placement()[0], NodeId{1}, &Copy::node)->state;
  };
  CHECK(state_after(0, 5, 4) == CopyState::serving);
  CHECK(state_after(8, 9, 5) == CopyState::serving);
  CHECK(state_after(8, 20, 8) == CopyState::serving);
  CHECK(state_after(8, 30, 8) == CopyState::lagging);
  CHECK(state_after(8, 40, 9) == CopyState::lagging);
  CHECK(state_after(1, 41, 40) == CopyState::serving);
}

}  // namespace cobble::test

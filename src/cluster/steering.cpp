#include "cluster/steering.hpp"

#include "base/hash.hpp"

#include <algorithm>

namespace cobble {
namespace {

using namespace std::chrono_literals;

/// Each takes a connection.
constexpr unsigned most_in_flight = 256;

/// One late reply proves nothing. Two, with no other in between, do.
bool is_stuck(const Conduct::Standing& standing, Latency hedge_delay) {
  return standing.in_flight >= 2 && standing.silence > std::max<Latency>(3 * hedge_delay, 3ms);
}

/// From 1 to 1.25.
double jitter(std::size_t node, std::uint64_t lot) {
  return 1 + (static_cast<double>(seeded_hash({}, (lot * 8191) + node) % 1024) / 4096);
}

}  // namespace

Candidates rank_copies(const Viewpoint& from, std::span<const Copy> copies) {
  Candidates candidates;
  boost::container::small_vector<std::optional<Latency>, 4> typicals;
  std::optional<Latency> quickest;
  for (const Copy& copy : copies) {
    const NodeRow* const row = from.map.node(copy.node);
    if (row == nullptr || copy.state == CopyState::lagging) {
      continue;
    }
    const std::size_t node = row - from.map.nodes.data();
    const Conduct::Standing standing = from.standing(node);
    if (standing.in_flight >= most_in_flight) {
      continue;
    }
    const bool near = from.zone.empty() || row->zone == from.zone;
    Tier tier = near ? Tier::near : Tier::far;
    if (copy.state == CopyState::building) {
      tier = Tier::building;
    } else if (row->health != Health::up || standing.failing ||
               is_stuck(standing, from.hedge_delay)) {
      tier = near ? Tier::impaired_near : Tier::impaired_far;
    } else if (standing.typical) {
      quickest = std::min(quickest.value_or(*standing.typical), *standing.typical);
    }
    // The constant keeps noise from herding everyone to one node.
    const Latency expected = standing.typical.value_or(0us) + 2ms;
    candidates.push_back(
        {node, tier, static_cast<double>(expected.count()) * (1 + (standing.in_flight / 2.0))});
    typicals.push_back(standing.typical);
  }
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    Tier& tier = candidates[index].tier;
    if (tier <= Tier::far && typicals[index] && *typicals[index] > (3 * *quickest) + 3ms) {
      tier = tier == Tier::near ? Tier::impaired_near : Tier::impaired_far;
    }
  }
  return candidates;
}

std::vector<Candidate> choose_nodes(std::span<const Candidates> wanted, std::uint64_t lot) {
  struct Offer {
    double cost = 0;
    std::vector<std::pair<std::size_t, Candidate>> covered;
  };
  std::map<std::size_t, Offer> offers;
  for (std::size_t index = 0; index < wanted.size(); ++index) {
    const Tier best = std::ranges::min(wanted[index], {}, &Candidate::tier).tier;
    for (const Candidate& candidate : wanted[index]) {
      if (candidate.tier == best) {
        Offer& offer = offers[candidate.node];
        offer.cost =
            offer.covered.empty() ? candidate.cost * jitter(candidate.node, lot) : offer.cost;
        offer.covered.emplace_back(index, candidate);
      }
    }
  }
  std::vector<Candidate> chosen(wanted.size());
  std::vector<bool> settled(wanted.size());
  while (!offers.empty()) {
    const auto best = std::ranges::max_element(offers, {}, [](const auto& entry) {
      return static_cast<double>(entry.second.covered.size()) / entry.second.cost;
    });
    for (const auto& [index, candidate] : best->second.covered) {
      chosen[index] = candidate;
      settled[index] = true;
    }
    for (auto& [node, offer] : offers) {
      std::erase_if(offer.covered, [&](const auto& entry) { return settled[entry.first]; });
    }
    std::erase_if(offers, [](const auto& entry) { return entry.second.covered.empty(); });
  }
  return chosen;
}

}  // namespace cobble

#include "contest.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

namespace cobble::bench {
namespace {

constexpr double default_round_seconds = 0.4;
constexpr int most_warm_up_rounds = 6;
constexpr double steady_change = 0.05;

}  // namespace

Run checked_on(const Cores& cores, const Run& run) {
  return [cores, run](const Round& round) {
    const Pin pin(cores);
    if (!round.sweep) {
      // With other keys than the timed round, which would otherwise find them cached.
      run({.seconds = round.seconds / 10,
           .check = Check::every_byte,
           .first_draw = scramble(round.first_draw)});
    }
    return run(round);
  };
}

void fill_cache(const Run& run) {
  run({.check = Check::every_byte, .sweep = true});
  run({.sweep = true});
}

Contest::Contest(const Options& options) : options_(options), scratch_(options.directory) {}

Run Contest::local(const ReadBatch& read, const Workload& workload, unsigned threads) const {
  return checked_on(server_core(), [read, &workload, threads](const Round& round) {
    return run_local_load(read, workload, threads, round);
  });
}

Run Contest::network(const Endpoint& endpoint, pid_t server, const Workload& workload,
                     Traffic traffic, const Dialogue& dialogue) const {
  // It connects when first run: a server may close a connection that idles while others are filled.
  return checked_on(client_core(), [=, &workload, load = std::shared_ptr<NetworkLoad>()](
                                       const Round& round) mutable {
    if (!load) {
      load = std::make_shared<NetworkLoad>(endpoint, workload, traffic, server, dialogue);
    }
    Sample sample = load->run(round);
    if (round.sweep) {
      load.reset();
    }
    return sample;
  });
}

void Contest::enter(std::string name, Run run) {
  contenders_.push_back({std::move(name), std::move(run)});
}

// No two rounds ask for the same keys, since contenders may share a cache.
Round Contest::next_round(double seconds) {
  return {.seconds = seconds, .first_draw = scramble(++rounds_begun_)};
}

void Contest::warm_up(const Run& run, double seconds) {
  double before = 0;
  for (int round = 0; round < most_warm_up_rounds; ++round) {
    const double rate = run(next_round(seconds)).bytes_a_second();
    if (std::abs(rate - before) < steady_change * rate) {
      return;
    }
    before = rate;
  }
}

void Contest::measure(unsigned slices) {
  const double seconds = options_.seconds.value_or(default_round_seconds);
  outcomes_.clear();
  for (const Contender& contender : contenders_) {
    warm_up(contender.run, seconds / 2);
    outcomes_.push_back({.name = contender.name});
  }
  for (unsigned round = 0; round < options_.rounds * slices; ++round) {
    for (std::size_t turn = 0; turn < contenders_.size(); ++turn) {
      // Back and forth, so that nobody always follows the same rival.
      const std::size_t index = round % 2 == 0 ? turn : contenders_.size() - 1 - turn;
      throw_if_interrupted();
      outcomes_[index].rounds.push_back(contenders_[index].run(next_round(seconds / slices)));
    }
  }
  contenders_.clear();
  print_outcomes(outcomes_);
}

void Contest::compare(const std::string& subject, const std::string& baseline, Goal goal) {
  const Merit throughput = [](const Outcome& outcome) { return outcome.median().bytes_a_second(); };
  judge(subject, baseline, goal, throughput, "");
}

void Contest::compare_latency(int percent, const std::string& subject, const std::string& baseline,
                              Goal goal) {
  const Merit promptness = [percent](const Outcome& outcome) {
    return 1 / outcome.total().latency.microseconds_at(percent).value();
  };
  judge(subject, baseline, goal, promptness, ", by p" + std::to_string(percent));
}

void Contest::judge(const std::string& subject, const std::string& baseline, Goal goal,
                    const Merit& merit, std::string_view note) {
  const Outcome& ours =
      outcomes_.at(std::ranges::find(outcomes_, subject, &Outcome::name) - outcomes_.begin());
  const Outcome* best = nullptr;
  for (const Outcome& outcome : outcomes_) {
    if (outcome.name.starts_with(baseline) && (best == nullptr || merit(outcome) > merit(*best))) {
      best = &outcome;
    }
  }
  const std::string title = subject + " / " + (best == nullptr ? baseline : best->name);
  record(judge_ratio(title + std::string(note),
                     best == nullptr ? std::nullopt : std::optional(merit(ours) / merit(*best)),
                     goal));
}

}  // namespace cobble::bench

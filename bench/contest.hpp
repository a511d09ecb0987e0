// One case of the comparison: its contenders, their interleaved rounds, and the ratios.
#pragma once

#include "host.hpp"
#include "local_load.hpp"
#include "network_load.hpp"
#include "options.hpp"
#include "report.hpp"

#include <functional>
#include <string>
#include <vector>

namespace cobble::bench {

using Run = std::function<Sample(const Round&)>;

/// Reads all records twice, since a cache that resists scans may keep nothing the first time.
void fill_cache(const Run& run);

/// Runs on `cores`. Before each timed round, a short one compares every byte.
Run checked_on(const Cores& cores, const Run& run);

class Contest {
 public:
  explicit Contest(const Options& options);

  [[nodiscard]] const Options& options() const { return options_; }
  /// For the contenders' files.
  [[nodiscard]] const Scratch& scratch() const { return scratch_; }
  /// Whatever is measured runs on this core, and a network client on another.
  [[nodiscard]] Cores server_core() const { return {cores_.back()}; }
  [[nodiscard]] Cores client_core() const { return {cores_.front()}; }
  [[nodiscard]] const Cores& all_cores() const { return cores_; }

  /// `workload` must outlive the result. Before each timed round, a short one compares every byte.
  [[nodiscard]] Run local(const ReadBatch& read, const Workload& workload, unsigned threads) const;
  [[nodiscard]] Run network(const Endpoint& endpoint, pid_t server, const Workload& workload,
                            Traffic traffic, const Dialogue& dialogue = {}) const;

  void enter(std::string name, Run run);
  /// Warms up those entered until each is steady, gives them rounds in turn, prints the figures,
  /// and lets them go. With `slices`, there are that many times more rounds, each that much
  /// shorter.
  void measure(unsigned slices = 1);

  /// Judges the median throughput of `subject` against the best of those whose names begin with
  /// `baseline`.
  void compare(const std::string& subject, const std::string& baseline, Goal goal);
  /// The same for a percentile of latency: how many times lower the subject's is.
  void compare_latency(int percent, const std::string& subject, const std::string& baseline,
                       Goal goal);
  void record(Verdict verdict) { verdicts_.push_back(std::move(verdict)); }
  [[nodiscard]] const std::vector<Verdict>& verdicts() const { return verdicts_; }

 private:
  struct Contender {
    std::string name;
    Run run;
  };
  using Merit = std::function<double(const Outcome&)>;

  Round next_round(double seconds);
  void warm_up(const Run& run, double seconds);
  void judge(const std::string& subject, const std::string& baseline, Goal goal, const Merit& merit,
             std::string_view note);

  const Options& options_;
  Cores cores_ = allowed_cores();
  Scratch scratch_;
  std::uint64_t rounds_begun_ = 0;
  std::vector<Contender> contenders_;
  std::vector<Outcome> outcomes_;
  std::vector<Verdict> verdicts_;
};

}  // namespace cobble::bench

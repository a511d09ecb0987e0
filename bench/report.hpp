// What a run prints.
#pragma once

#include "sample.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cobble::bench {

/// All rounds of one contender.
struct Outcome {
  std::string name{};
  std::vector<Sample> rounds{};

  /// The round with the median throughput.
  [[nodiscard]] const Sample& median() const;
  [[nodiscard]] Sample total() const;
};

/// One line of the summary.
struct Verdict {
  std::string subject{};
  std::string figure{};  ///< Or "skipped".
  std::string target{};
};

struct Goal {
  std::optional<double> must{};
  std::optional<double> aim{};
};

/// Without a ratio, a contender was skipped.
Verdict judge_ratio(std::string subject, std::optional<double> ratio, Goal goal);
Verdict judge_ceiling(std::string subject, double ratio, double most);
Verdict judge_memory(std::string subject, std::uint64_t bytes, std::uint64_t limit_bytes);

void print_line(std::string_view text);
void print_outcomes(const std::vector<Outcome>& outcomes);
void print_verdicts(const std::vector<Verdict>& verdicts);

}  // namespace cobble::bench

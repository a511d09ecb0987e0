// What a workload costs a month on DynamoDB and on Cobble (docs/cost.md).
#pragma once

#include <cobble/result.hpp>

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace cobble::cli {

struct CostWorkload {
  double reads_per_second = 10'000;  ///< Batches, on average.
  double keys_per_read = 12;
  double writes_per_second = 100;  ///< Values.
  double value_bytes = 50'000;
  double data_bytes = 1e12;
  double peak = 1.5;  ///< The busiest hour, as a multiple of the average.
  double cross_zone = 0.05;
  double batch_seconds = 60;
  std::uint32_t replicas = 3;
  /// The callers have no router of their own, so a node fetches and passes on what they read.
  bool through_nodes = false;
};

struct Price {
  double value;
  std::string_view meaning;
};
using Prices = std::map<std::string, Price, std::less<>>;

inline constexpr std::string_view prices_date = "US dollars in us-east-1, November 2026";
Prices usual_prices();

struct CostLine {
  std::string name;
  double dollars;
};

struct Costs {
  std::vector<CostLine> dynamodb;  ///< Alternatives, each with its storage.
  std::vector<CostLine> cobble;    ///< Parts.
  double cobble_total = 0;
  std::string machine{};
  double nodes = 0;
  std::string bound{};  ///< What decides the number of nodes.
};

Costs monthly_costs(const CostWorkload& workload, const Prices& prices);

}  // namespace cobble::cli

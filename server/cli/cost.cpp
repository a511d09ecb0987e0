// The cost command.
#include "cli/console.hpp"
#include "cli/option_kit.hpp"

#include <fmt/format.h>

namespace cobble::cli {
namespace {

constexpr double dynamodb_item_bytes = 400 * 1024;

std::string dollars(double amount) {
  return fmt::format("${}", fmt::group_digits(std::llround(std::min(amount, 1e18))));
}

std::string lines_as_json(const std::vector<CostLine>& lines) {
  std::string json;
  for (const auto& [name, amount] : lines) {
    json += fmt::format(R"({}"{}":{:.2f})", json.empty() ? "" : ",", name, amount);
  }
  return '{' + json + '}';
}

std::string verdict(double cobble, double dynamodb) {
  return cobble < dynamodb
             ? fmt::format("Cobble saves {:.0f}%", 100 * (1 - (cobble / dynamodb)))
             : fmt::format("DynamoDB is cheaper, by {:.0f}%", 100 * (1 - (dynamodb / cobble)));
}

Result<void> list_prices(const Prices& prices) {
  std::vector<Row> rows{{"NAME", "VALUE", "FOR"}};
  for (const auto& [name, price] : prices) {
    rows.push_back({name, fmt::to_string(price.value), std::string(price.meaning)});
  }
  return print(fmt::format("{}\n{}", prices_date, align_columns(rows)));
}

Result<void> show_costs(const Settings& settings) {
  if (settings.list_prices) {
    return list_prices(settings.prices);
  }
  const Costs costs = monthly_costs(settings.cost, settings.prices);
  if (settings.json) {
    return print_line(fmt::format(
        R"({{"prices":"{}","dynamodb":{},"cobble":{},"cobble_total":{:.2f},"machine":"{}","nodes":{},"bound":"{}"}})",
        prices_date, lines_as_json(costs.dynamodb), lines_as_json(costs.cobble), costs.cobble_total,
        costs.machine, costs.nodes, costs.bound));
  }
  std::vector<Row> rows{{"A MONTH", "COST", ""},
                        {"Cobble", dollars(costs.cobble_total),
                         fmt::format("{} x {}, for {}", costs.nodes, costs.machine, costs.bound)}};
  for (const auto& [name, amount] : costs.cobble) {
    rows.push_back({"  " + name, dollars(amount)});
  }
  for (const auto& [name, amount] : costs.dynamodb) {
    rows.push_back({"DynamoDB, " + name, dollars(amount), verdict(costs.cobble_total, amount)});
  }
  return print(fmt::format(
      "{}\n{}{}{}; --list-prices shows them. Your time to run it is not counted.\n",
      align_columns(rows),
      settings.cost.through_nodes
          ? ""
          : "This is with a router on each caller's machine; otherwise give --through-nodes.\n",
      settings.cost.value_bytes > dynamodb_item_bytes
          ? "DynamoDB's items hold at most 400 KB, so there each value would be several.\n"
          : "",
      prices_date));
}

Result<void> set_price(Settings& settings, Text text) {
  const std::size_t equals = text.find('=');
  const auto price = settings.prices.find(text.substr(0, equals));
  if (equals == std::string::npos || price == settings.prices.end()) {
    return usage_error("write NAME=VALUE, with a name from --list-prices");
  }
  const bool is_share =
      price->first.ends_with("-discount") || price->first.ends_with("-utilisation");
  COBBLE_ASSIGN(price->second.value,
                (is_share ? parse_share : parse_amount)(text.substr(equals + 1)));
  return price->second.value < 0.01 && price->first.ends_with("-utilisation")
             ? usage_error("it is at least 1%")
             : Result<void>();
}

Result<double> parse_factor(Text text) {
  COBBLE_ASSIGN(const double factor, parse_amount(text));
  return factor >= 1 ? Result(factor) : usage_error("it is at least 1");
}

Result<double> parse_period(Text text) {
  COBBLE_ASSIGN(const auto time, parse_duration(text));
  return time.count() > 0 ? Result(std::chrono::duration<double>(time).count())
                          : usage_error("it is above 0");
}

}  // namespace

Command cost_command() {
  return {
      .name = "cost",
      .help = "Estimate what a workload costs a month on DynamoDB and on Cobble",
      .options = {option("reads", "N", SETTING(cost.reads_per_second), parse_amount,
                         "Batches read a second, on average [10000]"),
                  option("keys", "N", SETTING(cost.keys_per_read), parse_factor, "In a batch [12]"),
                  option("writes", "N", SETTING(cost.writes_per_second), parse_amount,
                         "Values written a second [100]"),
                  option("value-size", "SIZE", SETTING(cost.value_bytes), parse_bytes, "[50KB]"),
                  option("data-size", "SIZE", SETTING(cost.data_bytes), parse_bytes,
                         "Of one copy [1TB]"),
                  option("peak", "N", SETTING(cost.peak), parse_factor,
                         "The busiest hour, against the average [1.5]"),
                  option("cross-zone", "SHARE", SETTING(cost.cross_zone), parse_share,
                         "Of the bytes read, those from another zone [5%]"),
                  option("write-every", "TIME", SETTING(cost.batch_seconds), parse_period,
                         "Writes come in batches this far apart [1m]"),
                  option("replicas", "N", SETTING(cost.replicas), count(1, max_replicas), "[3]"),
                  option("through-nodes", "", SETTING(cost.through_nodes), parse_switch,
                         "Callers ask any node, and have no `cobble route` or C++ client on their "
                         "own machines"),
                  {"price", "NAME=VALUE", "Change a price or an assumption", set_price, true},
                  option("list-prices", "", SETTING(list_prices), parse_switch,
                         "Print those instead"),
                  json_option()},
      .connects = false,
      .run = show_costs};
}

}  // namespace cobble::cli

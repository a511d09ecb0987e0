#include "cli/cost_model.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace cobble::cli {
namespace {

constexpr double hours = 730;
constexpr double month_seconds = hours * 3600;
constexpr double billed_gigabyte = 0x1p30;
/// Files take up to this much more than their live data.
constexpr double file_factor = 1.55;
constexpr double partitions = 64;
/// A core ingests a third as many bytes as it serves.
constexpr double write_effort = 3;

struct Machine {
  const char* name;
  double cores;
  double disk_bytes;
  double bits_a_second;
};

constexpr auto machines = std::to_array<Machine>({{"i4i.large", 2, 468e9, 0.781e9},
                                                  {"i4i.4xlarge", 16, 3750e9, 9.375e9},
                                                  {"i7ie.2xlarge", 8, 5000e9, 8.333e9}});

class Calculator {
 public:
  Calculator(const CostWorkload& workload, const Prices& prices)
      : load_(workload), prices_(prices) {}

  [[nodiscard]] std::vector<CostLine> dynamodb() const {
    // An eventually consistent read takes half a unit for each 4 KiB of each item.
    const double read_units =
        load_.reads_per_second * load_.keys_per_read * std::ceil(load_.value_bytes / 4096) / 2;
    const double write_units = load_.writes_per_second * std::ceil(load_.value_bytes / 1024);
    const double storage = load_.data_bytes / billed_gigabyte * price("dynamodb-storage");
    const double on_demand =
        ((read_units * price("read-units")) + (write_units * price("write-units"))) *
        month_seconds / 1e6;
    // Auto-scaling follows the load, so only the average counts.
    const double provisioned =
        ((read_units * price("read-capacity")) + (write_units * price("write-capacity"))) * hours /
        price("dynamodb-utilisation");
    return {{"on demand", on_demand + storage},
            {"provisioned", provisioned + storage},
            {"reserved", (provisioned * (1 - price("reserved-discount"))) + storage}};
  }

  [[nodiscard]] Costs on(const Machine& machine) const {
    const double replicas = load_.replicas;
    const double read_bytes = load_.reads_per_second * load_.keys_per_read * load_.value_bytes;
    const double hops = load_.through_nodes ? 2 : 1;
    const double written_bytes = load_.writes_per_second * load_.value_bytes * replicas;
    const double keys = (load_.reads_per_second * load_.keys_per_read * hops) +
                        (load_.writes_per_second * replicas);
    const double cores =
        ((keys * price("cpu-key")) +
         (((read_bytes * hops) + (written_bytes * write_effort)) / 1000 * price("cpu-kb"))) /
        1e6;
    const double headroom = load_.peak / price("node-utilisation");
    const auto needs = std::to_array<std::pair<double, const char*>>(
        {{replicas, "the replicas"},
         {load_.data_bytes * replicas * file_factor / machine.disk_bytes /
              price("disk-utilisation"),
          "disk space"},
         {std::max(read_bytes * hops, written_bytes + (read_bytes * (hops - 1))) * 8 * headroom /
              machine.bits_a_second,
          "the network"},
         {cores * headroom / machine.cores, "the processors"}});
    const auto& [need, bound] =
        *std::ranges::max_element(needs, {}, &decltype(needs)::value_type::first);
    // As many in each zone.
    const double nodes = std::ceil(need / replicas) * replicas;
    // Compaction writes about as many files again.
    const double files =
        2 * month_seconds * std::min(load_.writes_per_second, partitions / load_.batch_seconds);
    Costs costs{dynamodb(),
                {{"nodes", nodes * price(machine.name) * hours * (1 - price("node-discount"))},
                 {"S3", (load_.data_bytes * file_factor / billed_gigabyte * price("s3-storage")) +
                            (files / 1000 * (price("s3-put") + (replicas * price("s3-get"))))},
                 {"PostgreSQL", price("postgres")},
                 {"cross-zone traffic", read_bytes * load_.cross_zone * month_seconds /
                                            billed_gigabyte * price("cross-zone")}},
                0,
                machine.name,
                nodes,
                bound};
    for (const CostLine& line : costs.cobble) {
      costs.cobble_total += line.dollars;
    }
    return costs;
  }

 private:
  [[nodiscard]] double price(std::string_view name) const {
    return prices_.find(name)->second.value;
  }

  const CostWorkload& load_;
  const Prices& prices_;
};

}  // namespace

Prices usual_prices() {
  return {
      {"read-units", {0.125, "a million read units on demand"}},
      {"write-units", {0.625, "a million write units on demand"}},
      {"read-capacity", {0.00013, "an hour of a provisioned read unit"}},
      {"write-capacity", {0.00065, "an hour of a provisioned write unit"}},
      {"dynamodb-storage", {0.25, "a GB-month"}},
      {"dynamodb-utilisation", {0.7, "the share of provisioned capacity in use (assumed)"}},
      {"reserved-discount", {0.54, "off provisioned capacity, for a year's reservation"}},
      {"i4i.large", {0.172, "an hour: 2 cores, 468 GB, 0.8 Gbit/s"}},
      {"i4i.4xlarge", {1.373, "an hour: 16 cores, 3,750 GB, 9.4 Gbit/s"}},
      {"i7ie.2xlarge", {1.0396, "an hour: 8 cores, 5,000 GB, 8.3 Gbit/s"}},
      {"node-discount", {0, "off those three, such as a savings plan's"}},
      {"node-utilisation",
       {0.65, "the share of a node in use at the peak, so that a zone may fail"}},
      {"disk-utilisation",
       {0.75, "the share of a disk in use; halve it for a --replace of all the data"}},
      {"cpu-key", {1.1, "microseconds of CPU for each key read (measured)"}},
      {"cpu-kb", {0.5, "microseconds of CPU for each KB read from disk and sent (measured)"}},
      {"s3-storage", {0.023, "a GB-month"}},
      {"s3-put", {0.005, "1,000 PUTs"}},
      {"s3-get", {0.0004, "1,000 GETs"}},
      {"cross-zone", {0.02, "a GB, both sides together"}},
      {"postgres", {300, "a month of a small managed server with a standby (assumed)"}},
  };
}

Costs monthly_costs(const CostWorkload& workload, const Prices& prices) {
  std::vector<Costs> choices;
  choices.reserve(machines.size());
  for (const Machine& machine : machines) {
    choices.push_back(Calculator(workload, prices).on(machine));
  }
  return std::ranges::min(choices, {}, &Costs::cobble_total);
}

}  // namespace cobble::cli

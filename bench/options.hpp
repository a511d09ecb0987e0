// The command line.
#pragma once

#include "dataset.hpp"
#include "network_load.hpp"

#include <cobble/limits.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cobble::bench {

/// `usage` says what each means.
struct Options {
  std::string command{};
  std::vector<std::string> operands{};
  bool help = false;

  std::uint64_t data_bytes = gibibyte;
  Range value_bytes{50'000, 50'000};
  Range batch_keys{12, 12};
  std::optional<double> zipf{};
  std::string trace{};
  std::optional<double> seconds{};
  std::string directory = ".";

  Traffic traffic{};
  double warm_up_seconds = 2;
  bool json = false;
  std::string table = "bench";
  std::string token{};
  std::optional<pid_t> server_pid{};

  unsigned rounds = 5;
  bool host_network = false;
  std::string cobble{};
  std::string valkey = "valkey-server";
  std::string redis = "redis-server";
  std::string kvrocks = "kvrocks";
  std::string fio = "fio";
  std::string minio = "minio";
  std::string postgres{};
  std::string client{};
  std::string python = "python3";
  std::optional<std::uint64_t> cache_bytes{};

  /// What the options for data and keys ask for.
  [[nodiscard]] Workload workload() const;
};

std::string_view usage();
Options parse_options(int count, char** arguments);

}  // namespace cobble::bench

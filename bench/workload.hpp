// Which keys are asked for, and in batches of how many.
#pragma once

#include "dataset.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace cobble::bench {

using Batch = std::vector<Key>;

/// Requests from a file, one key a line. Each distinct line stands for one record of a `Dataset`.
struct Trace {
  static Trace read(const std::string& path);

  std::vector<std::uint64_t> requests{};
  std::uint64_t records = 0;
};

class Workload {
 public:
  static Workload uniform(Dataset dataset, Range batch_keys);
  /// The record of rank r is drawn in proportion to 1 / r^`exponent`.
  static Workload zipf(Dataset dataset, Range batch_keys, double exponent);
  /// Starts again at the end of the trace.
  static Workload replay(Dataset dataset, Range batch_keys, Trace trace);

  /// From now on, a batch leaves out a key that it has already.
  void drop_repeats() { drops_repeats_ = true; }

  [[nodiscard]] bool drops_repeats() const { return drops_repeats_; }
  [[nodiscard]] const Dataset& dataset() const { return dataset_; }
  [[nodiscard]] Range batch_keys() const { return batch_keys_; }
  [[nodiscard]] std::string description() const;
  /// The record that the `draw`th key of an endless sequence asks for.
  [[nodiscard]] std::uint64_t record(std::uint64_t draw) const;

 private:
  Workload(Dataset dataset, Range batch_keys, std::string order);

  Dataset dataset_;
  Range batch_keys_;
  std::string order_;
  bool drops_repeats_ = false;
  std::vector<double> cumulative_weights_;
  std::vector<std::uint64_t> trace_;
};

/// One stretch of load.
struct Round {
  double seconds = 0;
  Check check = Check::stamps;
  /// Where in the workload's sequence it starts.
  std::uint64_t first_draw = 0;
  /// Read every record once instead, however long that takes.
  bool sweep = false;
};

class BatchSource {
 public:
  /// Streams of one round ask for different keys.
  BatchSource(const Workload& workload, const Round& round, unsigned stream = 0);

  /// Only a sweep runs out.
  [[nodiscard]] bool exhausted() const { return sweep_ && draw_ >= workload_.dataset().records(); }
  void next(Batch& batch);

 private:
  const Workload& workload_;
  bool sweep_;
  std::uint64_t draw_;
};

}  // namespace cobble::bench

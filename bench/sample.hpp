// What one round measured.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

namespace cobble::bench {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

inline Clock::time_point after(Clock::time_point start, double seconds) {
  return start + std::chrono::round<Clock::duration>(std::chrono::duration<double>(seconds));
}

/// Latencies in fixed memory, each kept to within 1%.
class Histogram {
 public:
  Histogram();
  void add(std::chrono::nanoseconds latency);
  Histogram& operator+=(const Histogram& other);
  /// The latency that `percent` of all do not exceed; nothing if there are none.
  [[nodiscard]] std::optional<double> microseconds_at(double percent) const;

 private:
  std::vector<std::uint64_t> counts_;
};

/// What a process has consumed.
struct Usage {
  double cpu_seconds = 0;
  double disk_read_bytes = 0;

  Usage operator+(const Usage& other) const {
    return {cpu_seconds + other.cpu_seconds, disk_read_bytes + other.disk_read_bytes};
  }
  Usage operator-(const Usage& other) const {
    return {cpu_seconds - other.cpu_seconds, disk_read_bytes - other.disk_read_bytes};
  }
};

struct Sample {
  double seconds = 0;
  std::uint64_t batches = 0;
  std::uint64_t bytes = 0;       ///< Of values.
  std::uint64_t wire_bytes = 0;  ///< Of requests and replies.
  /// Batches of an open loop that were still waiting for a connection when it ended. Their wait
  /// until then counts among the latencies.
  std::uint64_t unsent = 0;
  Histogram latency{};
  std::optional<Usage> server{};  ///< In process, this includes the caller.
  std::optional<Usage> client{};

  [[nodiscard]] double bytes_a_second() const { return static_cast<double>(bytes) / seconds; }
  Sample& operator+=(const Sample& other);
};

}  // namespace cobble::bench

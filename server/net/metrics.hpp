// Counting requests, and Prometheus's text format.
#pragma once

#include <cobble/result.hpp>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cobble::server {

/// The two lines that open a metric.
void describe_metric(std::string& out, std::string_view name, std::string_view type,
                     std::string_view help);

/// The requests of one route or command. Each network thread counts in memory of its own.
class RequestSeries {
 public:
  RequestSeries(std::string labels, unsigned threads)
      : labels_(std::move(labels)), shards_(threads) {}

  void record(unsigned thread, std::optional<ErrorCode> error, std::chrono::nanoseconds time);
  void append_counts(std::string& out) const;
  void append_histogram(std::string& out) const;

 private:
  static constexpr std::array bounds_us{25,      50,      100,       250,       500,
                                        1'000,   2'500,   5'000,     10'000,    25'000,
                                        100'000, 250'000, 1'000'000, 10'000'000};
  /// The error codes, then success.
  static constexpr std::size_t success = static_cast<std::size_t>(ErrorCode::internal) + 1;

  struct alignas(64) Shard {
    std::array<std::atomic<std::uint64_t>, success + 1> outcomes{};
    std::array<std::atomic<std::uint64_t>, bounds_us.size() + 1> buckets{};
    std::atomic<std::uint64_t> nanoseconds = 0;
  };

  template <typename Pick>
  std::uint64_t total(Pick pick) const;

  std::string labels_;
  std::vector<Shard> shards_;
};

class RequestMetrics {
 public:
  explicit RequestMetrics(unsigned threads) : threads_(threads) {}

  /// Only before serving begins.
  RequestSeries& add(std::string_view protocol, std::string_view route);
  /// Leaves out what has had no request.
  void append_to(std::string& out) const;

 private:
  unsigned threads_;
  std::deque<RequestSeries> series_;
};

}  // namespace cobble::server

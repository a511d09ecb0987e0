#include "net/metrics.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cobble::server {
namespace {

constexpr std::string_view count_name = "cobble_requests_total";
constexpr std::string_view time_name = "cobble_request_duration_seconds";

/// With one writer, an atomic addition is not needed.
void increase(std::atomic<std::uint64_t>& counter, std::uint64_t amount) {
  counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

}  // namespace

void describe_metric(std::string& out, std::string_view name, std::string_view type,
                     std::string_view help) {
  out += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
}

void RequestSeries::record(unsigned thread, std::optional<ErrorCode> error,
                           std::chrono::nanoseconds time) {
  Shard& shard = shards_[thread];
  const auto microseconds = std::chrono::ceil<std::chrono::microseconds>(time).count();
  increase(shard.outcomes[error ? static_cast<std::size_t>(*error) : success], 1);
  increase(shard.buckets[std::ranges::lower_bound(bounds_us, microseconds) - bounds_us.begin()], 1);
  increase(shard.nanoseconds, time.count());
}

template <typename Pick>
std::uint64_t RequestSeries::total(Pick pick) const {
  std::uint64_t sum = 0;
  for (const Shard& shard : shards_) {
    sum += pick(shard);
  }
  return sum;
}

void RequestSeries::append_counts(std::string& out) const {
  for (std::size_t index = 0; index <= success; ++index) {
    if (const auto count =
            total([&](const Shard& shard) { return shard.outcomes[index].load(); })) {
      out += fmt::format("{}{{{},code=\"{}\"}} {}\n", count_name, labels_,
                         index == success ? "ok" : to_string(static_cast<ErrorCode>(index)), count);
    }
  }
}

void RequestSeries::append_histogram(std::string& out) const {
  std::string lines;
  std::uint64_t count = 0;
  for (std::size_t index = 0; index <= bounds_us.size(); ++index) {
    count += total([&](const Shard& shard) { return shard.buckets[index].load(); });
    const std::string bound =
        index < bounds_us.size() ? fmt::to_string(bounds_us[index] / 1e6) : "+Inf";
    lines += fmt::format("{}_bucket{{{},le=\"{}\"}} {}\n", time_name, labels_, bound, count);
  }
  if (count > 0) {
    const auto nanoseconds = total([](const Shard& shard) { return shard.nanoseconds.load(); });
    out += fmt::format("{0}{1}_sum{{{2}}} {3}\n{1}_count{{{2}}} {4}\n", lines, time_name, labels_,
                       static_cast<double>(nanoseconds) / 1e9, count);
  }
}

RequestSeries& RequestMetrics::add(std::string_view protocol, std::string_view route) {
  return series_.emplace_back(fmt::format(R"(protocol="{}",route="{}")", protocol, route),
                              threads_);
}

void RequestMetrics::append_to(std::string& out) const {
  describe_metric(out, count_name, "counter", "Requests answered, by outcome.");
  for (const RequestSeries& series : series_) {
    series.append_counts(out);
  }
  describe_metric(out, time_name, "histogram", "Time from a request's start to its reply's.");
  for (const RequestSeries& series : series_) {
    series.append_histogram(out);
  }
}

}  // namespace cobble::server

#include "sample.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>

namespace cobble::bench {
namespace {

// Each power of two is cut into 128 buckets.
constexpr unsigned precision_bits = 7;
constexpr std::size_t bucket_count = std::size_t{64 - precision_bits + 1} << precision_bits;

std::size_t bucket_of(std::uint64_t nanoseconds) {
  const std::size_t shift = std::bit_width(nanoseconds >> (precision_bits + 1));
  return (shift << precision_bits) + (nanoseconds >> shift);
}

std::uint64_t top_of(std::size_t bucket) {
  const std::size_t shift = std::max<std::size_t>(bucket >> precision_bits, 1) - 1;
  return ((bucket - (shift << precision_bits) + 1) << shift) - 1;
}

void add_usage(std::optional<Usage>& total, const std::optional<Usage>& more) {
  if (more) {
    total = total.value_or(Usage{}) + *more;
  }
}

}  // namespace

Histogram::Histogram() : counts_(bucket_count) {}

void Histogram::add(std::chrono::nanoseconds latency) { ++counts_[bucket_of(latency.count())]; }

Histogram& Histogram::operator+=(const Histogram& other) {
  std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus{});
  return *this;
}

std::optional<double> Histogram::microseconds_at(double percent) const {
  const auto total = static_cast<double>(std::reduce(counts_.begin(), counts_.end()));
  const double rank = std::max(std::ceil(total * percent / 100), 1.0);
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < counts_.size(); ++bucket) {
    seen += counts_[bucket];
    if (static_cast<double>(seen) >= rank) {
      return static_cast<double>(top_of(bucket)) / 1000;
    }
  }
  return std::nullopt;
}

Sample& Sample::operator+=(const Sample& other) {
  seconds += other.seconds;
  batches += other.batches;
  bytes += other.bytes;
  wire_bytes += other.wire_bytes;
  unsent += other.unsent;
  latency += other.latency;
  add_usage(server, other.server);
  add_usage(client, other.client);
  return *this;
}

}  // namespace cobble::bench

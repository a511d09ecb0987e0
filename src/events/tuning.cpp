#include "events/tuning.hpp"

#include "base/errors.hpp"
#include "base/random.hpp"
#include "types/table_rules.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <sstream>

namespace cobble {
namespace events {
namespace {

constexpr std::array<std::uint32_t, 8> widths_s{1, 10, 60, 600, 3'600, 86'400, 604'800, 2'592'000};
constexpr std::size_t most_entries_sampled = 50'000;

std::string describe(SliceSettings settings) {
  const std::uint32_t seconds = settings.bucket_s;
  return fmt::format(
      "{} buckets{}",
      seconds % 86'400 == 0 ? fmt::format("{} d", seconds / 86'400) : fmt::format("{} s", seconds),
      settings.event_buckets == 1 ? "" : fmt::format(" in {} parts", settings.event_buckets));
}

/// Of the time buckets that have ended, and lie in one of these slices.
Result<std::vector<std::uint64_t>> sample_sizes(Asker& asker, const std::set<std::int64_t>& slices,
                                                std::int64_t now) {
  std::vector<std::uint64_t> sizes;
  std::size_t seen = 0;
  std::optional<Bucket> last;
  const std::uint32_t partitions = asker.table_options.partitions;
  const std::uint64_t start = random_id();
  for (std::uint32_t turn = 0; turn < partitions && seen < most_entries_sampled; ++turn) {
    COBBLE_TRY(asker.each_entry(static_cast<std::uint32_t>((start + turn) % partitions), "d",
                                [&](const DirectoryKey& entry) -> Result<bool> {
                                  if (const Bucket bucket = asker.bucket_of(entry);
                                      slices.contains(bucket.slice) && entry.end() <= now) {
                                    (std::exchange(last, bucket) == bucket
                                         ? sizes.back()
                                         : sizes.emplace_back()) += entry.bytes;
                                  }
                                  return ++seen < most_entries_sampled;
                                }));
  }
  std::ranges::sort(sizes);
  return sizes;
}

}  // namespace

std::string settings_to_row(SliceSettings settings) {
  return fmt::format("{} {}", settings.bucket_s, settings.event_buckets);
}

SliceSettings settings_from_row(std::string_view text) {
  SliceSettings settings;
  std::istringstream{std::string(text)} >> settings.bucket_s >> settings.event_buckets;
  return {std::max(settings.bucket_s, 1U),
          std::clamp(settings.event_buckets, 1U, max_event_buckets)};
}

SliceSettings current_settings(const StateRows& rows, const EventOptions& options) {
  const auto found = rows.find(row::settings);
  return found != rows.end()
             ? settings_from_row(found->second)
             : SliceSettings{
                   static_cast<std::uint32_t>(std::min(options.bucket, options.slice).count()),
                   options.event_buckets};
}

SliceSettings choose_settings(double bytes_a_second, std::chrono::seconds slice) {
  const auto* const enough = std::ranges::find_if(
      widths_s, [&](std::uint32_t width) { return width * bytes_a_second >= least_target_bytes; });
  const auto widest = static_cast<std::uint32_t>(slice.count());
  const std::uint32_t width = enough == widths_s.end() ? widest : std::min(*enough, widest);
  return {width, static_cast<std::uint32_t>(std::clamp<double>(
                     std::ceil(width * bytes_a_second / most_target_bytes), 1, max_event_buckets))};
}

Result<TuneReport> tune(Host& host, const std::string& table, const TableOptions& options,
                        std::int64_t now, std::size_t least_buckets) {
  Catalog& catalog = host.truth().catalog;
  COBBLE_ASSIGN(const StateRows own, catalog.state(table, row::settings));
  const SliceSettings current = current_settings(own, options.events);
  COBBLE_ASSIGN(const StateRows rows, catalog.state(table, row::slice));
  std::set<std::int64_t> slices;
  for (const auto& [name, value] : rows) {
    if (settings_from_row(value) == current) {
      slices.insert(slice_in(name));
    }
  }
  Asker asker(host.reader(), table, options);
  COBBLE_ASSIGN(const auto sizes,
                slices.empty() ? std::vector<std::uint64_t>() : sample_sizes(asker, slices, now));
  TuneReport report{.buckets = sizes.size(),
                    .bucket_s = current.bucket_s,
                    .event_buckets = current.event_buckets};
  if (sizes.size() < least_buckets) {
    report.summary =
        fmt::format("too few {} have ended to judge them by; nothing changes", describe(current));
    return report;
  }
  report.median_bytes = sizes[sizes.size() / 2];
  report.high_bytes = sizes[sizes.size() * 9 / 10];
  // The few IDs above that are for splits to deal with.
  const auto high = static_cast<double>(report.high_bytes);
  const SliceSettings chosen =
      high >= least_target_bytes && high <= most_target_bytes
          ? current
          : choose_settings(high * current.event_buckets / current.bucket_s, options.events.slice);
  report.changed = chosen != current;
  report.bucket_s = chosen.bucket_s;
  report.event_buckets = chosen.event_buckets;
  report.summary = fmt::format(
      "of {} {}, half have at most {} bytes and nine in ten at most {}; the target is 2 to 10 MiB; "
      "future slices {} {}",
      sizes.size(), describe(current), report.median_bytes, report.high_bytes,
      report.changed ? "get" : "keep", describe(chosen));
  if (report.changed) {
    const auto before = own.empty() ? std::nullopt : std::optional(own.begin()->second);
    COBBLE_TRY(catalog.change_state(
        table, {.expected = {{row::settings, before}},
                .changed = {{row::settings, settings_to_row(chosen)},
                            {row::tuning, time_text(std::chrono::floor<std::chrono::seconds>(
                                              catalog.clock().now())) +
                                              ": " + report.summary}}}));
  }
  return report;
}

}  // namespace events

Result<EventPlan> plan_events(const EventWorkload& workload) {
  using namespace events;
  constexpr std::size_t trials = 10'000;
  /// Files take up to this much more than their live data.
  constexpr double disk_factor = 1.55;
  const std::array ranges{workload.events_per_second, workload.event_bytes, workload.ids,
                          workload.reads_per_second, workload.retention_days};
  const auto is_sound = [](double least, double most) {
    return least > 0 && least <= most && most < 1e15;
  };
  if (!std::ranges::all_of(ranges,
                           [&](const auto& range) { return is_sound(range.least, range.most); }) ||
      !is_sound(1, workload.node_disk_bytes) || !is_sound(1, workload.node_reads_per_second) ||
      workload.replicas == 0) {
    return fail(ErrorCode::invalid_argument,
                "each figure of a workload is above 0, and a range rises");
  }
  std::mt19937_64 dice(
      1);  // NOLINT(bugprone-random-generator-seed): the same question has one answer.
  // Evenly in the logarithm, since a range such as 100 to 10,000 says how many digits there are.
  const auto draw = [&](const EventWorkload::Range& range) {
    return range.least *
           std::pow(range.most / range.least, std::generate_canonical<double, 53>(dice));
  };
  std::vector<double> rates;
  std::vector<double> nodes;
  for (std::size_t trial = 0; trial < trials; ++trial) {
    const double bytes_a_second = draw(workload.events_per_second) * draw(workload.event_bytes);
    rates.push_back(bytes_a_second / draw(workload.ids));
    const double disk =
        bytes_a_second * 86'400 * draw(workload.retention_days) * workload.replicas * disk_factor;
    nodes.push_back(std::max(disk / workload.node_disk_bytes,
                             draw(workload.reads_per_second) / workload.node_reads_per_second));
  }
  std::ranges::sort(rates);
  std::ranges::sort(nodes);

  EventPlan plan{.nodes = std::max<std::uint64_t>(
                     workload.replicas, static_cast<std::uint64_t>(
                                            std::min(std::ceil(nodes[trials * 95 / 100]), 1e15)))};
  // What has expired goes a slice at a time, so a slice is a small part of the retention.
  const double slice_days = std::clamp(std::floor(workload.retention_days.least / 4), 1.0, 30.0);
  plan.options.slice = std::chrono::days(static_cast<int>(slice_days));
  plan.options.retention = std::chrono::days(
      static_cast<int>(std::min(std::ceil(workload.retention_days.most), 36'500.0)));
  plan.on_target = -1;
  for (std::size_t percent = 50; percent < 150; ++percent) {  // Of equals, the median's own wins.
    const SliceSettings settings =
        choose_settings(rates[percent % 100 * trials / 100], plan.options.slice);
    const double scale = static_cast<double>(settings.bucket_s) / settings.event_buckets;
    const auto share =
        static_cast<double>(std::ranges::upper_bound(rates, most_target_bytes / scale) -
                            std::ranges::lower_bound(rates, least_target_bytes / scale)) /
        trials;
    if (share > plan.on_target) {
      plan.on_target = share;
      plan.options.bucket = std::chrono::seconds(settings.bucket_s);
      plan.options.event_buckets = settings.event_buckets;
      plan.median_bucket_bytes =
          static_cast<std::uint64_t>(std::min(rates[trials / 2] * scale, 1e18));
    }
  }
  return plan;
}

}  // namespace cobble

#include "report.hpp"

#include <cobble/limits.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>

namespace cobble::bench {
namespace {

/// A dash for what was not measured.
std::string cell(std::optional<double> number) {
  return number ? fmt::format("{:.{}f}", *number, *number < 100 ? 1 : 0) : "-";
}

void print_row(std::string_view name, const std::vector<std::string>& cells) {
  print_line(fmt::format("{:<27}{:>10}", name, fmt::join(cells, "")));
}

std::vector<std::string> cells_of(const Outcome& outcome) {
  const Sample& median = outcome.median();
  const Sample total = outcome.total();
  const auto batches = static_cast<double>(total.batches);
  const auto [slowest, fastest] = std::ranges::minmax(outcome.rounds, {}, &Sample::bytes_a_second);
  const auto a_batch = [&](const std::optional<Usage>& usage, double Usage::* part, double scale) {
    return usage && batches > 0 ? cell((*usage).*part * scale / batches) : cell({});
  };
  return {
      batches > 0 ? cell(static_cast<double>(median.batches) / median.seconds) : cell({}),
      cell(median.bytes_a_second() / 1e6),
      cell(100 * (fastest.bytes_a_second() - slowest.bytes_a_second()) / median.bytes_a_second()),
      cell(total.latency.microseconds_at(50)),
      cell(total.latency.microseconds_at(90)),
      cell(total.latency.microseconds_at(99)),
      cell(total.latency.microseconds_at(99.9)),
      a_batch(total.server, &Usage::cpu_seconds, 1e6),
      a_batch(total.client, &Usage::cpu_seconds, 1e6),
      a_batch(total.server, &Usage::disk_read_bytes, 1e-3),
  };
}

}  // namespace

const Sample& Outcome::median() const {
  std::vector<const Sample*> order(rounds.size());
  std::ranges::transform(rounds, order.begin(), [](const Sample& round) { return &round; });
  std::ranges::sort(order, {}, &Sample::bytes_a_second);
  return *order[order.size() / 2];
}

Sample Outcome::total() const {
  Sample total;
  for (const Sample& round : rounds) {
    total += round;
  }
  return total;
}

Verdict judge_ratio(std::string subject, std::optional<double> ratio, Goal goal) {
  std::vector<std::string> targets;
  const auto add = [&](const char* kind, std::optional<double> bar, const char* short_of) {
    if (bar) {
      const char* result = ratio >= bar ? ": met" : short_of;
      targets.push_back(fmt::format("{} {}x{}", kind, *bar, ratio ? result : ""));
    }
  };
  add("must reach", goal.must, ": MISSED");
  add("aim", goal.aim, ": not met");
  return {.subject = std::move(subject),
          .figure = ratio ? fmt::format("{:.2f}x", *ratio) : "skipped",
          .target = fmt::format("{}", fmt::join(targets, "; "))};
}

Verdict judge_ceiling(std::string subject, double ratio, double most) {
  return {
      .subject = std::move(subject),
      .figure = fmt::format("{:.2f}x", ratio),
      .target = fmt::format("must stay within {}x: {}", most, ratio <= most ? "met" : "MISSED")};
}

Verdict judge_memory(std::string subject, std::uint64_t bytes, std::uint64_t limit_bytes) {
  return {.subject = std::move(subject),
          .figure = fmt::format("{} MiB", bytes / mebibyte),
          .target = fmt::format("must stay within {} MiB: {}", limit_bytes / mebibyte,
                                bytes <= limit_bytes ? "met" : "MISSED")};
}

void print_line(std::string_view text) {
  std::puts(std::string(text.substr(0, text.find_last_not_of(' ') + 1)).c_str());
  std::fflush(stdout);
}

void print_outcomes(const std::vector<Outcome>& outcomes) {
  print_row("", {"", "", "spread", "p50", "p90", "p99", "p99.9", "server", "client", "disk KB"});
  print_row("", {"batches/s", "MB/s", "%", "us", "us", "us", "us", "CPU us", "CPU us", "a batch"});
  for (const Outcome& outcome : outcomes) {
    print_row(outcome.name, cells_of(outcome));
    if (const std::uint64_t unsent = outcome.total().unsent; unsent > 0) {
      print_line(fmt::format("  overloaded: {} batches were never sent", unsent));
    }
  }
}

void print_verdicts(const std::vector<Verdict>& verdicts) {
  std::size_t width = 0;
  for (const Verdict& verdict : verdicts) {
    width = std::max(width, verdict.subject.size());
  }
  for (const Verdict& verdict : verdicts) {
    print_line(
        fmt::format("{:<{}} {:>9}  {}", verdict.subject, width, verdict.figure, verdict.target));
  }
}

}  // namespace cobble::bench

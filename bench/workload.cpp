#include "workload.hpp"

#include "failure.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace cobble::bench {

Trace Trace::read(const std::string& path) {
  std::ifstream file(path);
  if (!file) {
    throw Failure("cannot open the trace " + path);
  }
  Trace trace;
  std::unordered_map<std::string, std::uint64_t> records;
  for (std::string line; std::getline(file, line);) {
    if (line.ends_with('\r')) {
      line.pop_back();
    }
    if (!line.empty()) {
      trace.requests.push_back(records.try_emplace(line, records.size()).first->second);
    }
  }
  if (file.bad() || records.empty()) {
    throw Failure("cannot read any key from the trace " + path);
  }
  trace.records = records.size();
  return trace;
}

Workload::Workload(Dataset dataset, Range batch_keys, std::string order)
    : dataset_(std::move(dataset)), batch_keys_(batch_keys), order_(std::move(order)) {}

Workload Workload::uniform(Dataset dataset, Range batch_keys) {
  return {std::move(dataset), batch_keys, "uniform"};
}

Workload Workload::zipf(Dataset dataset, Range batch_keys, double exponent) {
  Workload workload(std::move(dataset), batch_keys, "Zipf");
  double total = 0;
  for (std::uint64_t rank = 1; rank <= workload.dataset_.records(); ++rank) {
    total += std::pow(static_cast<double>(rank), -exponent);
    workload.cumulative_weights_.push_back(total);
  }
  return workload;
}

Workload Workload::replay(Dataset dataset, Range batch_keys, Trace trace) {
  Workload workload(std::move(dataset), batch_keys, "traced");
  workload.trace_ = std::move(trace.requests);
  return workload;
}

std::string Workload::description() const {
  return batch_keys_.text() + " " + order_ + " keys a batch, " +
         std::to_string(dataset_.records()) + " values of " + dataset_.value_bytes().text() + " B";
}

std::uint64_t Workload::record(std::uint64_t draw) const {
  if (!trace_.empty()) {
    return trace_[draw % trace_.size()];
  }
  if (cumulative_weights_.empty()) {
    return below(dataset_.records(), scramble(draw));
  }
  const double fraction = static_cast<double>(scramble(draw) >> 11U) * 0x1p-53;
  return std::ranges::lower_bound(cumulative_weights_, fraction * cumulative_weights_.back()) -
         cumulative_weights_.begin();
}

BatchSource::BatchSource(const Workload& workload, const Round& round, unsigned stream)
    : workload_(workload),
      sweep_(round.sweep),
      draw_(sweep_ ? 0 : round.first_draw + (std::uint64_t{stream} << 32U)) {}

void BatchSource::next(Batch& batch) {
  const std::uint64_t size = workload_.batch_keys().pick(scramble(~draw_));
  for (batch.clear(); batch.size() < size && !exhausted(); ++draw_) {
    batch.emplace_back(sweep_ ? draw_ : workload_.record(draw_));
  }
  if (workload_.drops_repeats()) {
    std::unordered_set<std::uint64_t> seen;
    std::erase_if(batch, [&](const Key& key) { return !seen.insert(key.record()).second; });
  }
}

}  // namespace cobble::bench

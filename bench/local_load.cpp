#include "local_load.hpp"

#include "failure.hpp"
#include "host.hpp"
#include "process.hpp"

#include <unistd.h>

#include <algorithm>

namespace cobble::bench {
namespace {

void read_until(Clock::time_point end, const ReadBatch& read, const Dataset& dataset,
                BatchSource source, Check check, Sample& sample) {
  Batch batch;
  std::vector<std::string_view> keys;
  const Inspect inspect = [&](std::span<const std::optional<std::string_view>> values) {
    if (values.size() != batch.size()) {
      throw Failure("wrong reply: the number of values is not that of the keys");
    }
    // Lets the check's cache misses overlap; one by one they would rival the read itself.
    for (const std::optional<std::string_view>& value : values) {
      if (value && !value->empty()) {
        __builtin_prefetch(&value->front());
        __builtin_prefetch(&value->back());
      }
    }
    for (std::size_t index = 0; index < batch.size(); ++index) {
      dataset.check(batch[index], values[index], check);
      sample.bytes += values[index]->size();
    }
  };

  Clock::time_point now;
  do {
    throw_if_interrupted();
    source.next(batch);
    keys.resize(batch.size());
    std::ranges::transform(batch, keys.begin(), &Key::text);
    const Clock::time_point began = Clock::now();
    read(keys, inspect);
    now = Clock::now();
    sample.latency.add(now - began);
    ++sample.batches;
  } while (now < end && !source.exhausted());
}

}  // namespace

Sample run_local_load(const ReadBatch& read, const Workload& workload, unsigned threads,
                      const Round& round) {
  std::vector<Sample> samples(threads);
  const std::vector<ReadBatch> readers(threads, read);
  const Usage before = usage_of(getpid());
  const Clock::time_point start = Clock::now();
  const Clock::time_point end =
      round.sweep ? Clock::time_point::max() : after(start, round.seconds);
  run_threads(threads, [&](unsigned index) {
    read_until(end, readers[index], workload.dataset(), BatchSource(workload, round, index),
               round.check, samples[index]);
  });

  Sample total{.seconds = seconds_since(start), .server = usage_of(getpid()) - before};
  for (const Sample& sample : samples) {
    total += sample;
  }
  return total;
}

}  // namespace cobble::bench

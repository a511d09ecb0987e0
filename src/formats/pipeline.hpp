// Parses chunks on many threads and publishes their records in the order of the chunks, so that
// the outcome, and the first error, are those of one thread.
#pragma once

#include "base/task_group.hpp"
#include "formats/format.hpp"
#include "log/publisher.hpp"

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <vector>

namespace cobble {

/// One thread uses it.
class Pipeline {
 public:
  /// Takes the block and the counts of each chunk, on a thread of the pipeline.
  /// `position` is what came with the chunk.
  using Publish = std::function<Result<void>(RecordSink& records, std::uint64_t position)>;

  /// Keeps references to `plan` and `options`. A failure is signalled through `failed`.
  Pipeline(const UploadPlan& plan, const ImportOptions& options, Publish publish,
           std::stop_source failed);

  /// As in `ChunkSink`.
  std::string spare_buffer();
  Result<void> submit(std::unique_ptr<Chunk> chunk, std::uint64_t position);
  /// Waits for every chunk, and returns the first failure.
  Result<void> drain();

 private:
  struct Job {
    std::unique_ptr<Chunk> chunk;
    std::unique_ptr<RecordSink> records;
    std::uint64_t position;
    std::optional<Result<void>> parsed;  // Guarded by mutex_.
  };

  void parse(Job& job);
  void publish_first();
  void retire_first();

  const UploadPlan& plan_;
  const ImportOptions& options_;
  Publish publish_;
  std::stop_source failed_;
  unsigned threads_;

  std::mutex mutex_;  // Guards all below.
  std::condition_variable parsed_;
  std::condition_variable retired_;
  std::deque<Job> jobs_;
  std::size_t job_bytes_ = 0;
  Result<void> outcome_;
  std::vector<std::string> spare_buffers_;
  std::vector<std::unique_ptr<RecordSink>> spare_sinks_;
  // Last, so that they finish their tasks while the rest is alive.
  ThreadPool parsers_;
  /// Always the same thread, because an allocator keeps freed memory for the thread that took it.
  ThreadPool publisher_{"cobble-publish", 1};
};

}  // namespace cobble

#include "formats/pipeline.hpp"

#include "base/errors.hpp"

#include <algorithm>

namespace cobble {
namespace {

/// More would only wait for the one that publishes, and each needs memory.
constexpr unsigned max_threads = 8;
/// Beyond one a thread: parsing goes on while the publisher writes to every partition in a row.
constexpr unsigned spare_jobs = 8;
/// Of the chunks under way. Large records fill it before every thread has one.
constexpr std::size_t max_job_bytes = 16 * mebibyte;

}  // namespace

Pipeline::Pipeline(const UploadPlan& plan, const ImportOptions& options, Publish publish,
                   std::stop_source failed)
    : plan_(plan),
      options_(options),
      publish_(std::move(publish)),
      failed_(std::move(failed)),
      threads_(std::min(options.threads > 0 ? options.threads : available_cores(), max_threads)),
      parsers_("cobble-parse", threads_) {}

std::string Pipeline::spare_buffer() {
  const std::lock_guard lock(mutex_);
  if (spare_buffers_.empty()) {
    return {};
  }
  std::string buffer = std::move(spare_buffers_.back());
  spare_buffers_.pop_back();
  return buffer;
}

Result<void> Pipeline::submit(std::unique_ptr<Chunk> chunk, std::uint64_t position) {
  std::unique_lock lock(mutex_);
  COBBLE_TRY(outcome_);
  if (spare_sinks_.empty()) {
    spare_sinks_.push_back(std::make_unique<RecordSink>(plan_, options_));
  }
  job_bytes_ += chunk->bytes.size();
  Job& job =
      jobs_.emplace_back(Job{std::move(chunk), std::move(spare_sinks_.back()), position, {}});
  spare_sinks_.pop_back();
  parsers_.post([this, &job] { parse(job); });
  publisher_.post([this] { publish_first(); });
  retired_.wait(
      lock, [this] { return jobs_.size() < threads_ + spare_jobs && job_bytes_ < max_job_bytes; });
  return outcome_;
}

Result<void> Pipeline::drain() {
  std::unique_lock lock(mutex_);
  retired_.wait(lock, [this] { return jobs_.empty(); });
  return outcome_;
}

void Pipeline::parse(Job& job) {
  Result<void> parsed = failed_.stop_requested()
                            ? import_cancelled()
                            : without_exceptions([&] { return job.chunk->parse(*job.records); });
  const std::lock_guard lock(mutex_);
  job.parsed = std::move(parsed);
  parsed_.notify_one();
}

void Pipeline::publish_first() {
  std::unique_lock lock(mutex_);
  Job& job = jobs_.front();
  parsed_.wait(lock, [&job] { return job.parsed.has_value(); });
  Result<void> outcome = outcome_ ? *job.parsed : outcome_;
  if (outcome) {
    lock.unlock();
    outcome = without_exceptions([&] { return publish_(*job.records, job.position); });
    lock.lock();
  }
  outcome_ = std::move(outcome);
  if (!outcome_) {
    failed_.request_stop();
  }
  retire_first();
}

void Pipeline::retire_first() {
  Job& job = jobs_.front();
  std::string& buffer = job.chunk->bytes;
  job_bytes_ -= buffer.size();
  if (buffer.capacity() <= 3 * chunk_bytes && spare_buffers_.size() < threads_ + spare_jobs) {
    buffer.clear();
    spare_buffers_.push_back(std::move(buffer));
  }
  spare_sinks_.push_back(std::move(job.records));
  jobs_.pop_front();
  retired_.notify_one();
}

}  // namespace cobble

// Reads from the replica, and decides which thread does what.
#pragma once

#include "base/threads.hpp"
#include "disk/disk_reader.hpp"
#include "replica/fetch.hpp"
#include "replica/reader.hpp"
#include "replica/turns.hpp"

#include <condition_variable>
#include <mutex>

namespace cobble {

class ReplicaReader final : public Reader {
 public:
  ReplicaReader(Replica& replica, std::unique_ptr<DiskReader> disk, std::uint64_t max_read_bytes);
  /// Waits for the reads under way.
  ~ReplicaReader() override;

  void read(const Query& query, ReadCallback done) override;
  Result<Values> read(const Query& query) override;
  /// Never waits: gives nothing unless the cache has the whole range, in at most these bytes.
  std::optional<Values> read_cached(const Query& query, std::uint64_t most_bytes);

  [[nodiscard]] std::string_view io_name() const { return disk_->name(); }
  [[nodiscard]] const ReadCounters& counters() const { return counters_; }

 private:
  class BackgroundFetch;
  struct Start {
    std::shared_ptr<const LocalVersion> version;
    Answer answer;
    std::vector<Cache::Miss> misses;
  };

  Result<Start> start(const Query& query);
  void continue_in_background(const Query& query, Start start, ReadCallback done);

  ReadCounters counters_;
  ReadContext context_;

  std::mutex mutex_;  // Guards the count.
  std::condition_variable idle_;
  std::size_t under_way_ = 0;

  std::unique_ptr<DiskReader> disk_;
  ThreadPool waiters_;   // For index blocks that are not in memory.
  ThreadPool admitted_;  // For reads that have their turn, which must not queue behind those.
  Turns turns_;
  Timer deadlines_;
};

}  // namespace cobble

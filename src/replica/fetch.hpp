// The rest of a read, for the keys that were not cached: one index lookup, then all file reads at
// once, straight into the cache's memory. It does no waiting or scheduling of its own.
#pragma once

#include "base/counter.hpp"
#include "disk/disk_reader.hpp"
#include "replica/answer.hpp"
#include "replica/replica.hpp"

#include <mutex>

namespace cobble {

struct ReadCounters {
  Counter reads;
  Counter disk_reads;
  Counter disk_bytes;
  Counter failed_keys;
};

struct ReadContext {
  Replica& replica;
  ReadCounters& counters;
  std::uint64_t max_read_bytes;
};

class Fetch : public ReadGroup {
 public:
  /// For a query by keys, `answer` and `misses` are what the cache gave.
  Fetch(ReadContext context, std::shared_ptr<const LocalVersion> version, const Query& query,
        Answer answer, std::span<const Cache::Miss> misses);

  enum class Next : std::uint8_t {
    finish,
    advance_waiting,  ///< Call `advance` again, on a thread that may wait.
    await_turn,       ///< `take_turn` refused. Call `advance` again once it would agree.
    read,             ///< Have `reads()` done, then call `advance` again.
  };
  Next advance(Waiting waiting);

  /// In place of `advance`, for a range: whether the cache has all of it, in at most these bytes.
  bool is_cached(std::uint64_t most_bytes);

  /// Call it once. It may come early, from another thread: then the read has run out of time.
  Result<Values> finish();

  [[nodiscard]] std::span<const DiskRead> reads() const final { return reads_; }
  void on_read(std::size_t index, const Result<void>& outcome) final;
  void on_all_read() override {}

 protected:
  /// Asked before buffers are reserved for this many reads.
  virtual bool take_turn(std::size_t /*reads*/) { return true; }

 private:
  struct Wanted {
    Cache::Miss miss;
    std::string_view key;
    std::uint32_t partition = 0;
    std::uint64_t generation = 0;
    Location location{};  // Its file is kept from one lookup to the next.
    Cache::Reservation stored{};
  };
  struct Range {
    KeyRange bounds;
    std::string start;
    std::string end;
    /// What the index had for each key, where no second lookup is needed.
    std::vector<std::string> records{};
  };

  void want(std::span<const std::string_view> keys, std::span<const Cache::Miss> misses);
  Result<std::vector<std::string>> keys_in_range(std::string_view partition);
  /// False if that has to wait.
  Result<bool> list_range(Waiting waiting);
  /// Reports by the place in `unlocated_`.
  void look_up(Waiting waiting, const Index::Report& report);
  void locate(Waiting waiting);
  Result<void> take_location(Wanted& wanted, const Index::Lookup& lookup);
  void prepare_reads(Waiting waiting);
  Result<void> prepare_read(Wanted& wanted, const ReadableFile& file);
  Result<void> take_stored(Wanted& wanted, std::string_view stored);
  Result<Cache::Reservation> reserve(const Wanted& wanted, Cache::Shape shape);
  [[nodiscard]] Error unready(std::uint32_t partition) const;

  void settle(const Wanted& wanted, Pin pin, std::optional<std::string_view> value);
  void give_up(Wanted& wanted, const Error& error);
  void fail_whole(const Error& error);
  bool ended();

  ReadContext context_;
  std::shared_ptr<const LocalVersion> version_;
  ReadOptions options_;
  std::string operation_;
  std::optional<Range> range_;

  std::string key_bytes_;
  std::vector<Wanted> wanted_;
  // Each wanted key that is not yet settled is in one of these.
  std::vector<Wanted*> unlocated_;
  std::vector<Wanted*> unread_;
  std::vector<Wanted*> reading_;
  std::vector<DiskRead> reads_;
  std::vector<std::pair<FileId, LocalFiles::Handle>> pinned_files_;
  std::uint64_t bytes_ = 0;

  std::mutex mutex_;  // Guards all below.
  Answer answer_;
  std::vector<std::string> range_keys_;
  bool range_pending_ = false;
  std::size_t unsettled_ = 0;
  std::optional<Error> error_;
  bool finished_ = false;
};

}  // namespace cobble

// The events tables of a store in this process, and the worker that tends them.
#pragma once

#include "base/counter.hpp"
#include "events/reading.hpp"
#include "events/writer.hpp"

namespace cobble {

/// Thread-safe.
class LocalEvents final : public EventService {
 public:
  /// Without `background`, `tend` has to be called.
  LocalEvents(Host& host, bool background) : host_(host), background_(background) {}

  /// From here on this process expires, splits and tunes, while it has the lease if there is one.
  void take_duties();
  /// Stores what is buffered, and then ends the background work by calling `cancel`.
  void close(Task cancel);
  /// Stores buffered events and detections, and takes one step of each duty. True if more is due.
  bool tend();
  /// Stores buffered events and detections.
  void run_errands();
  void describe(Status& status);

  Result<WriteToken> write(const std::string& table, std::span<const Event> events,
                           Durability durability) override;
  Result<EventPage> read(const std::string& table, const EventRange& range,
                         const Paging& paging) override;
  std::optional<EventPage> read_cached(const std::string& table, const EventRange& range,
                                       const Paging& paging) override;
  Result<EventAggregate> aggregate(const std::string& table, const EventRange& range,
                                   std::string_view distinct) override;
  Result<WriteToken> erase(const std::string& table, std::string_view id) override;
  Result<void> set_blocked(const std::string& table, std::string_view id, bool blocked) override;
  Result<TuneReport> tune(const std::string& table) override;
  Result<SplitsReport> splits(const std::string& table) override;
  Result<void> set_split_mode(const std::string& table, SplitMode mode,
                              std::optional<std::uint64_t> split_bytes) override;
  Result<VerifyReport> verify(const std::string& table) override;
  Result<events::Arrangement> arrange(const std::string& table,
                                      const std::set<std::int64_t>& slices) override;

 private:
  struct Detection {
    std::string table;
    events::Bucket bucket;
    std::uint64_t split;
  };

  Result<TableOptions> options_of(const std::string& table);
  Result<std::shared_ptr<const events::Routes>> routes_of(const std::string& table);
  std::shared_ptr<const events::Routes> routes_from(const std::string& table,
                                                    std::shared_ptr<const StateRows> rows);
  /// Fails for an ID that is malformed or blocked.
  Result<std::shared_ptr<const events::Routes>> admit(const std::string& table,
                                                      const EventRange& range);
  Result<EventPage> read_through(Reader& reader, const std::string& table,
                                 const TableOptions& options, const events::Routes& routes,
                                 const EventRange& range, const Paging& paging);
  Result<void> publish(const std::string& table, StateChange::Rows rows);
  void detect(const std::string& table, const events::Bucket& bucket,
              const events::SplitRoute* route);
  void start_errands();

  // upkeep.cpp
  Result<bool> do_duties();
  Result<void> expire(const std::string& table, const TableOptions& options);
  Result<bool> advance_splits(const std::string& table, const TableOptions& options);
  void note(std::string_view work, const Result<void>& outcome);

  Host& host_;
  const bool background_;
  events::Writer writer_{host_};
  Counter written_;
  Counter reads_;
  Counter partial_reads_;
  Counter split_reads_;
  Counter fallbacks_;
  Counter mismatches_;
  std::mutex splitting_;  // Held for a step of a split, or a tuning.
  /// Held while detections are on their way to the catalog, so that `tune` sees them.
  std::mutex queueing_;
  std::int64_t next_tuning_ = 0;

  std::mutex mutex_;  // Guards the next three.
  std::map<std::string,
           std::pair<std::shared_ptr<const StateRows>, std::shared_ptr<const events::Routes>>>
      routes_;
  std::map<std::string, Detection> detections_;
  std::map<std::string_view, std::string> problems_;

  std::once_flag errands_started_;
  Ticker errands_;
  Ticker duties_;
};

}  // namespace cobble

// What stands behind `Events`: a store in this process, or a server.
#pragma once

#include <cobble/events.hpp>

#include "types/events/packer.hpp"

#include <set>

namespace cobble {

/// The calls that `Events` also has mean the same. The table's name has been checked.
class EventService {
 public:
  virtual ~EventService() = default;

  enum class Durability : std::uint8_t { synced, buffered };
  virtual Result<WriteToken> write(const std::string& table, std::span<const Event> events,
                                   Durability durability) = 0;
  virtual Result<EventPage> read(const std::string& table, const EventRange& range,
                                 const Paging& paging) = 0;
  /// For a thread that must not wait: the same page, if it is small and all in the cache.
  virtual std::optional<EventPage> read_cached(const std::string& /*table*/,
                                               const EventRange& /*range*/,
                                               const Paging& /*paging*/) {
    return std::nullopt;
  }
  virtual Result<EventAggregate> aggregate(const std::string& table, const EventRange& range,
                                           std::string_view distinct) = 0;
  virtual Result<WriteToken> erase(const std::string& table, std::string_view id) = 0;
  virtual Result<void> set_blocked(const std::string& table, std::string_view id, bool blocked) = 0;
  virtual Result<TuneReport> tune(const std::string& table) = 0;
  virtual Result<SplitsReport> splits(const std::string& table) = 0;
  virtual Result<void> set_split_mode(const std::string& table, SplitMode mode,
                                      std::optional<std::uint64_t> split_bytes) = 0;
  virtual Result<VerifyReport> verify(const std::string& table) = 0;

  /// For an import that is under way: begins these slices, but for those that have expired.
  virtual Result<events::Arrangement> arrange(const std::string& table,
                                              const std::set<std::int64_t>& slices) = 0;
};

struct EventsAccess {
  static EventService& service(const Events& events) { return *events.service_; }
};

/// Sends POST /events/`action`, and gives the reply.
enum class EventsCall : std::uint8_t { read, change, long_job };
using EventsPost =
    std::function<Result<std::string>(std::string_view action, std::string body, EventsCall call)>;
std::unique_ptr<EventService> make_remote_events(EventsPost post);

}  // namespace cobble

#include <cobble/events.hpp>

#include "api/backend.hpp"
#include "events/service.hpp"

namespace cobble {

Result<EventTime> parse_event_time(std::string_view text) { return parse_time(text); }

Events Table::events() const { return {{backend_, &backend_->events()}, name_}; }

Result<WriteToken> Events::write(std::span<const Event> events) const {
  return service_->write(table_, events, EventService::Durability::synced);
}

Result<void> Events::write_buffered(std::span<const Event> events) const {
  COBBLE_TRY(service_->write(table_, events, EventService::Durability::buffered));
  return {};
}

Result<EventPage> Events::read(const EventRange& range, const Paging& paging) const {
  return service_->read(table_, range, paging);
}

Result<EventAggregate> Events::aggregate(const EventRange& range, std::string_view distinct) const {
  return service_->aggregate(table_, range, distinct);
}

Result<WriteToken> Events::erase(std::string_view id) const { return service_->erase(table_, id); }

Result<void> Events::set_blocked(std::string_view id, bool blocked) const {
  return service_->set_blocked(table_, id, blocked);
}

Result<TuneReport> Events::tune() const { return service_->tune(table_); }

Result<SplitsReport> Events::splits() const { return service_->splits(table_); }

Result<void> Events::set_split_mode(SplitMode mode,
                                    std::optional<std::uint64_t> split_bytes) const {
  return service_->set_split_mode(table_, mode, split_bytes);
}

Result<VerifyReport> Events::verify() const { return service_->verify(table_); }

}  // namespace cobble

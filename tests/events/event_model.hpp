// What an events table should hold, and ways to compare a table with it.
#pragma once

#include "base/time_text.hpp"
#include "events/local_events.hpp"
#include "support/test_store.hpp"

#include <fmt/format.h>

#include <random>

namespace cobble::test {

struct OwnedEvent {
  std::string id;
  EventTime time;
  std::string event_id;
  std::string items = "{}";

  [[nodiscard]] Event view() const { return {id, time, event_id, items}; }
};

inline std::string line_of(const Event& event) {
  return fmt::format("{} {} {}", time_text(event.time), event.event_id, event.items);
}

inline Result<WriteToken> write_all(const Events& events, const std::vector<OwnedEvent>& batch) {
  std::vector<Event> views(batch.size());
  std::ranges::transform(batch, views.begin(), &OwnedEvent::view);
  return events.write(views);
}

/// Follows the tokens to the end, and calls `between` after each page.
inline std::vector<std::string> joined_pages(
    const Events& events, const EventRange& range, Paging paging,
    const std::function<void()>& between = [] {}) {
  std::vector<std::string> lines;
  do {
    const EventPage page = events.read(range, paging).value();
    if (page.events.size() > paging.page_size) {
      throw std::runtime_error("a page is too long");
    }
    std::ranges::transform(page.events, std::back_inserter(lines), line_of);
    paging.page_token = page.next_page_token;
    between();
  } while (!paging.page_token.empty());
  return lines;
}

class EventModel {
 public:
  void add(const std::vector<OwnedEvent>& batch) {
    for (const OwnedEvent& event : batch) {
      events_[event.id].try_emplace({event.time, event.event_id}, event.items);
    }
  }
  void erase(const std::string& id) { events_.erase(id); }

  /// A filter must be the first item of the events that it matches.
  [[nodiscard]] std::vector<std::string> lines(const EventRange& range) {
    std::vector<std::string> found;
    for (const auto& [place, items] : events_[range.id]) {
      if (place.first >= range.start && (!range.end || place.first < range.end) &&
          items.starts_with(range.filter.substr(0, range.filter.size() - 1))) {
        found.push_back(line_of({range.id, place.first, place.second, items}));
      }
    }
    return found;
  }

 private:
  std::map<std::string, std::map<std::pair<EventTime, std::string>, std::string, std::greater<>>>
      events_;
};

}  // namespace cobble::test

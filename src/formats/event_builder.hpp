// Makes sorted runs of an import's events, wherever in the sources they stand, in bounded memory.
#pragma once

#include "disk/external_sort.hpp"
#include "log/publisher.hpp"
#include "types/events/packer.hpp"

#include <set>

namespace cobble {

/// Appends an event for `EventBuilder::add`. Without an ID of its own, its ID must be the hash of
/// its items, and it is numbered among the events that are just like it.
void append_sortable_event(std::string& out, const Event& event, bool has_own_id);

/// One thread at a time uses it.
class EventBuilder {
 public:
  using Arrange = std::function<Result<events::Arrangement>(const std::set<std::int64_t>& slices)>;

  /// Keeps a reference to `plan`.
  EventBuilder(const ScratchSpace& scratch, const UploadPlan& plan, std::stop_token stop)
      : plan_(plan), sort_(scratch, {.stop = std::move(stop)}) {}

  Result<void> add(std::string_view sortable_events);
  Result<void> finish(const Arrange& arrange, Publisher& publisher);

 private:
  const UploadPlan& plan_;
  ExternalSort sort_;
  std::set<std::int64_t> slices_;
};

}  // namespace cobble

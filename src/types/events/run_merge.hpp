// Merges runs that may overlap, giving each event once, as it was first written.
#pragma once

#include "base/errors.hpp"
#include "types/accumulation.hpp"
#include "types/events/layout.hpp"

#include <algorithm>
#include <list>

namespace cobble::events {

struct ListedRun {
  RunKey key;  ///< Without its prefix.
  std::string stamped;

  /// Of two that hold one event, the lesser was written first.
  [[nodiscard]] auto age() const {
    return std::pair(key.generation,
                     std::string_view(stamped).substr(stamped.size() - stamp_bytes));
  }
};

/// Runs are opened only as they are reached, so few are in memory at once.
class RunMerge {
 public:
  struct Source {
    Position first;
    std::size_t age;  ///< The least wins.
  };
  /// Gives a view of a run, which may be of `kept`.
  using Load = std::function<Result<std::string_view>(std::size_t index, std::string& kept)>;

  /// `sources` are sorted by their first events.
  RunMerge(std::span<const Source> sources, Load load)
      : sources_(sources), load_(std::move(load)) {}

  /// The event lasts until the next call. Null at the end.
  Result<const StoredEvent*> next() {
    if (given_ != nullptr) {
      COBBLE_TRY(pass(*given_));
    }
    while (unopened_ < sources_.size() &&
           (heap_.empty() || !precedes(heap_.front()->reader.event, sources_[unopened_].first))) {
      Open& run = open_.emplace_back(Open{.age = sources_[unopened_].age});
      COBBLE_ASSIGN(const std::string_view bytes, load_(unopened_++, run.kept));
      run.reader = RunReader(bytes);
      COBBLE_TRY(step(run));
    }
    given_ = heap_.empty() ? nullptr : heap_.front();
    return given_ != nullptr ? &given_->reader.event : nullptr;
  }

 private:
  struct Open {
    std::size_t age = 0;
    std::string kept{};
    RunReader reader{std::string_view()};
  };

  static bool is_later(const Open* left, const Open* right) {
    const PositionView& one = left->reader.event;
    const PositionView& other = right->reader.event;
    return one == other ? left->age > right->age : precedes(other, one);
  }

  Open& pop() {
    std::ranges::pop_heap(heap_, is_later);
    Open& run = *heap_.back();
    heap_.pop_back();
    return run;
  }

  Result<void> step(Open& run) {
    if (run.reader.advance()) {
      heap_.push_back(&run);
      std::ranges::push_heap(heap_, is_later);
      return {};
    }
    const bool whole = run.reader.ok();
    open_.remove_if([&](const Open& each) { return &each == &run; });
    return whole ? Result<void>() : fail(ErrorCode::corrupt, "a run of events is malformed");
  }

  /// Moves past the event that was given, and past its repeats.
  Result<void> pass(Open& given) {
    pop();
    const PositionView& position = given.reader.event;
    while (!heap_.empty() &&
           static_cast<const PositionView&>(heap_.front()->reader.event) == position) {
      COBBLE_TRY(step(pop()));
    }
    return step(given);
  }

  std::span<const Source> sources_;
  Load load_;
  std::size_t unopened_ = 0;
  std::list<Open> open_;
  std::vector<Open*> heap_;
  Open* given_ = nullptr;
};

/// Sorts the runs by their first events.
inline std::vector<RunMerge::Source> sources_of(std::span<ListedRun> runs) {
  std::ranges::sort(runs, [](const ListedRun& left, const ListedRun& right) {
    return precedes(left.key.first, right.key.first);
  });
  std::vector<RunMerge::Source> sources;
  std::vector<std::size_t> by_age;
  for (const ListedRun& run : runs) {
    by_age.push_back(sources.size());
    sources.push_back({run.key.first, 0});
  }
  std::ranges::sort(by_age, {}, [&](std::size_t index) { return runs[index].age(); });
  for (std::size_t age = 0; age < by_age.size(); ++age) {
    sources[by_age[age]].age = age;
  }
  return sources;
}

}  // namespace cobble::events

#include "cluster/node_duties.hpp"

#include "cluster/collector.hpp"

#include <algorithm>
#include <ranges>

namespace cobble {
namespace {

using namespace std::chrono_literals;

constexpr auto report_period = 500ms;
/// Progress that comes in a burst shares a report.
constexpr auto least_report_period = 20ms;

}  // namespace

NodeDuties::NodeDuties(Truth truth, Leases& leases, Lookout& lookout, NodeIdentity identity,
                       const StoreOptions& options)
    : truth_(std::move(truth)),
      leases_(leases),
      lookout_(lookout),
      identity_(std::move(identity)),
      zone_(options.zone),
      grace_(options.cluster.grace),
      placer_({options.cluster.replace_after, options.cluster.max_lag}) {}

Result<void> NodeDuties::start(Member& member, std::string url, bool catalog_is_there) {
  url_ = std::move(url);
  if (catalog_is_there) {
    COBBLE_TRY(join());
  }
  reporting_.start("cobble-report", [this, &member] {
    note("reporting", report(member));
    std::this_thread::sleep_for(least_report_period);
    return report_period;
  });
  placing_.start("cobble-place", [this] { return place(); });
  const auto period = std::clamp<std::chrono::milliseconds>(grace_, 200ms, 10s);
  collecting_.start(
      "cobble-collect",
      [this, period] {
        note("collection", clear_away());
        return period;
      },
      period);
  return {};
}

void NodeDuties::hand_over() {
  placing_.stop();
  std::ignore = leases_.release_all();
}

void NodeDuties::stop() {
  placing_.stop();
  collecting_.stop();
  reporting_.stop();
}

Result<void> NodeDuties::join() {
  COBBLE_ASSIGN(id_, Roster(truth_.catalog.sql()).join(identity_, zone_, url_));
  lookout_.request();
  return {};
}

Result<void> NodeDuties::report(Member& member) {
  // It may have been removed while it was down, or the catalog restored to before it joined.
  const auto is_unknown = [this](const Sighting& sighting) {
    const NodeRow* const row = id_ ? sighting.map->node(*id_) : nullptr;
    was_draining_ = row != nullptr ? row->draining : was_draining_;
    return row != nullptr ? row->url != url_ || row->health != Health::up : !was_draining_;
  };
  if (is_unknown(*lookout_.current()) && is_unknown(*lookout_.fresh())) {
    COBBLE_TRY(join());
  }
  return Roster(truth_.catalog.sql()).report(*id_, identity_, member.report(), leases_);
}

std::chrono::milliseconds NodeDuties::place() {
  const Result<Fence> fence = leases_.acquire("placement");
  const Result<bool> changed =
      fence ? placer_.step(truth_.catalog, *lookout_.current()->map, *fence) : fence.error();
  if (fence && (!changed || *changed)) {
    lookout_.fresh();
  }
  note("placement", changed ? Result<void>() : changed.error());
  return fence ? 100ms : 500ms;
}

Result<void> NodeDuties::clear_away() {
  COBBLE_ASSIGN(const Fence fence, leases_.acquire("collection"));
  COBBLE_TRY(collect(truth_, fence));
  if (const Time now = truth_.catalog.clock().now(); now >= next_orphan_search_) {
    COBBLE_TRY(find_orphans(truth_, fence));
    next_orphan_search_ = now + 24h;
  }
  return {};
}

void NodeDuties::note(std::string_view duty, const Result<void>& outcome) {
  const std::lock_guard lock(mutex_);
  const bool is_others = !outcome && outcome.error().code == ErrorCode::locked;
  const bool is_race =
      !outcome && outcome.error().code == ErrorCode::conflict && duty == "placement";
  if (outcome || is_others || is_race) {
    problems_.erase(duty);
  } else {
    problems_[duty] = outcome.error().within(duty).message;
  }
}

std::vector<std::string> NodeDuties::problems() {
  const std::lock_guard lock(mutex_);
  return problems_ | std::views::values | std::ranges::to<std::vector>();
}

}  // namespace cobble

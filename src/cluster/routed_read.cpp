#include "cluster/routed_read.hpp"

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "replica/answer.hpp"
#include "types/table_type.hpp"

#include <algorithm>
#include <numeric>

namespace cobble {
namespace {

using namespace std::chrono_literals;

/// Without a deadline: how long to wait for a write to show, and for a first copy to be built.
constexpr auto patience_for_write = 10s;
constexpr auto patience_for_copy = 2s;
/// The catalog may be the thing that is not answering.
constexpr auto patience_for_map = 250ms;
/// A losing request is read to its end, so that its connection can be used again.
constexpr auto drain_time = 1s;
/// Impaired copies are asked only after the healthy ones have had this many chances to catch up.
constexpr unsigned pauses_before_impaired = 5;

/// No other copy would answer differently.
bool is_callers_fault(ErrorCode code) { return code <= ErrorCode::too_large; }

}  // namespace

RoutedRead::RoutedRead(Routing& routing, const Query& query, ReadCallback done,
                       std::function<void()> wake)
    : routing_(routing), done_(std::move(done)), wake_(std::move(wake)), query_(query) {
  ++routing_.under_way;
  keys_.assign_range(query.keys);
  std::vector<std::string_view*> views{&query_.table, &query_.operation};
  if (query_.range) {
    views.insert(views.end(), {&query_.range->start, &query_.range->end});
  }
  for (std::string_view& key : keys_) {
    views.push_back(&key);
  }
  for (const std::string_view* const view : views) {
    bytes_ += *view;
  }
  std::size_t offset = 0;
  for (std::string_view* const view : views) {
    *view = std::string_view(bytes_).substr(offset, view->size());
    offset += view->size();
  }
  query_.keys = keys_;
  if (query.options.deadline) {
    deadline_ = began_ + std::clamp<std::chrono::milliseconds>(*query.options.deadline, 0ms, 24h);
  }
}

void RoutedRead::add_interests(std::vector<pollfd>& interests) const {
  for (const Request& request : requests_) {
    interests.push_back(request.attempt->interest());
  }
}

Instant RoutedRead::expiry() const {
  Instant next = std::min(deadline_, next_look_);
  for (const Request& request : requests_) {
    next = std::min(next, request.attempt->expiry());
  }
  return next;
}

void RoutedRead::advance(std::span<const pollfd> events) {
  const Instant now = std::chrono::steady_clock::now();
  const bool changed = collect(events);
  if (done_ && (changed || events.empty() || now >= expiry())) {
    step(now);
  }
  if (!done_ && now >= deadline_) {
    requests_.clear();
  }
}

void RoutedRead::step(Instant now) {
  next_look_ = Instant::max();
  if (!paused_until_ || look_at_map(now)) {
    // A request may end at once: the neighbour had it cached, or the node refused the connection.
    do {
      for (Request& request : requests_) {
        watch(request, now);
      }
      dispatch(now);
    } while (collect({}) && done_ && !paused_until_);
  }
  if (done_ && placed_ != nullptr && std::ranges::none_of(pieces_, &Piece::open)) {
    conclude(failure(cause_, "no replica could answer"));
  } else if (done_ && now >= deadline_) {
    conclude(failure(ErrorCode::timed_out,
                     fmt::format("the read did not finish within its deadline of {} ms",
                                 query_.options.deadline->count())));
  }
  for (const Request& request : requests_) {
    if (done_ && request.awaited && !paused_until_) {
      next_look_ =
          std::min({next_look_, std::max(request.attempt->silent_at(now), request.excused_until),
                    request.may_hedge ? request.attempt->slow_at() : Instant::max()});
    }
  }
}

/// Ends a pause if it is time, and returns whether requests can be sent.
bool RoutedRead::look_at_map(Instant now) {
  if (now < *paused_until_ ||
      (!routing_.lookout.answered(map_request_) && now < *paused_until_ + patience_for_map)) {
    next_look_ = std::max(*paused_until_, now + 1ms);
    return false;
  }
  auto sighting = routing_.lookout.current();
  const auto placed = sighting->map->find(query_.table, query_.options.version);
  const bool too_old = query_.options.after > sighting->commit;
  if (too_old && now - began_ >= patience_for_write && deadline_ == Instant::max()) {
    answer(fail(ErrorCode::timed_out, "the cluster knows of no write {}; its last is {}",
                static_cast<std::uint64_t>(query_.options.after),
                static_cast<std::uint64_t>(sighting->commit)));
    return false;
  }
  // A table that is not there may have been made a moment ago.
  if (too_old || (!placed && pauses_ == 0)) {
    pause(now);
    return false;
  }
  if (!placed) {
    answer(placed.error());
    return false;
  }
  if (placed_ == nullptr || placed_->version.id != (*placed)->version.id) {
    if (const auto cut = cut_into_pieces(**placed); !cut) {
      answer(cut.error());
      return false;
    }
  }
  for (Piece& piece : pieces_) {
    if (sighting_ == nullptr || sighting->map != sighting_->map || piece.lagged) {
      piece.tried.clear();
    }
  }
  placed_ = *placed;
  sighting_ = std::move(sighting);
  paused_until_.reset();
  return true;
}

Result<void> RoutedRead::cut_into_pieces(const PlacedVersion& placed) {
  const TableOptions& options = placed.version.options;
  for (Request& request : requests_) {
    request.pieces.clear();
    request.awaited = false;
  }
  pieces_.clear();
  replies_.clear();
  whole_reply_.reset();
  slots_.assign(keys_.size(), {.bytes = {}, .status = ValueStatus::unavailable});
  node_operation_ = table_type(options).spread(query_.operation);
  if (query_.range) {
    if (query_.range->partition >= options.partitions) {
      return fail(ErrorCode::invalid_argument, "there is no partition {}; the table has {}",
                  query_.range->partition, options.partitions);
    }
    pieces_.push_back({.partition = query_.range->partition});
  }
  std::vector<std::pair<std::uint32_t, std::uint32_t>> sorted;
  sorted.reserve(keys_.size());
  for (std::uint32_t index = 0; index < keys_.size(); ++index) {
    sorted.emplace_back(partition_of(keys_[index], options.partitions), index);
  }
  std::ranges::sort(sorted);
  pieces_.reserve(std::min<std::size_t>(sorted.size(), options.partitions));
  for (const auto& [partition, index] : sorted) {
    if (pieces_.empty() || pieces_.back().partition != partition) {
      pieces_.push_back({.partition = partition});
    }
    pieces_.back().keys.push_back(index);
  }
  return {};
}

void RoutedRead::pause(Instant now) {
  map_request_ = routing_.lookout.request();
  paused_until_ = now + std::min<Latency>(500us * (1U << std::min(pauses_++, 8U)), 50ms);
  next_look_ = *paused_until_;
}

Candidates RoutedRead::candidates_for(const Piece& piece, Instant now) {
  const Viewpoint from{
      .map = *sighting_->map,
      .zone = routing_.options.zone,
      .standing = [this,
                   now](std::size_t node) { return sighting_->peers[node]->conduct.standing(now); },
      .hedge_delay = routing_.delays.delay(keys_.size())};
  Candidates candidates = rank_copies(from, placed_->placement[piece.partition]);
  if (const auto& neighbour = routing_.neighbour) {
    const bool serves = neighbour->serves(placed_->version.id, {&piece.partition, 1});
    const auto own = std::ranges::find_if(candidates, [&](const Candidate& candidate) {
      return from.map.nodes[candidate.node].name == neighbour->node;
    });
    if (own != candidates.end()) {
      *own = {in_process_node, serves ? Tier::in_process : Tier::building};
    } else if (serves && !neighbour->node) {
      candidates.push_back({in_process_node, Tier::in_process});
    }
  }
  const bool healthy_only = piece.lagged && pauses_ < pauses_before_impaired;
  const auto unusable = std::ranges::remove_if(candidates, [&](const Candidate& candidate) {
    return std::ranges::contains(piece.tried, candidate.node) ||
           (healthy_only && candidate.tier > Tier::far);
  });
  candidates.erase(unusable.begin(), unusable.end());
  return candidates;
}

RoutedRead::Groups RoutedRead::group(std::span<Piece* const> pieces,
                                     std::span<const Candidates> candidates) {
  Groups groups;
  const std::vector<Candidate> chosen = choose_nodes(candidates, routing_.lots++);
  for (std::size_t index = 0; index < pieces.size(); ++index) {
    groups[chosen[index].node].push_back(pieces[index]);
  }
  return groups;
}

/// Sends requests for the pieces that await none.
void RoutedRead::dispatch(Instant now) {
  std::vector<Piece*> ready;
  std::vector<Piece*> stranded;
  std::vector<Candidates> candidates;
  for (Piece& piece : pieces_) {
    if (!done_ || !piece.open || piece.awaited > 0) {
      continue;
    }
    if (Candidates found = candidates_for(piece, now); !found.empty()) {
      ready.push_back(&piece);
      candidates.push_back(std::move(found));
    } else if (piece.lagged || !is_outstanding(piece)) {
      stranded.push_back(&piece);
    }
  }
  if (!ready.empty()) {
    const bool is_first = requests_.empty() && complaints_.empty();
    const Groups groups = group(ready, candidates);
    for (const auto& [node, pieces] : groups) {
      send(node, pieces, Purpose::first);
    }
    if (is_first) {
      probe(ready, candidates, groups, now);
    }
  }
  if (!stranded.empty()) {
    reconsider(stranded, now);
  }
}

/// Repeats the request to at most one node that would otherwise never get a chance to do better.
void RoutedRead::probe(std::span<Piece* const> pieces, std::span<const Candidates> candidates,
                       const Groups& asked, Instant now) {
  const auto deserves = [&](const Candidate& candidate) {
    if (candidate.node == in_process_node || candidate.tier == Tier::building ||
        asked.contains(candidate.node) || asked.contains(in_process_node) ||
        sighting_->map->nodes[candidate.node].health != Health::up) {
      return false;
    }
    Conduct& conduct = sighting_->peers[candidate.node]->conduct;
    if (candidate.tier <= Tier::far) {
      return conduct.is_unknown(now) && routing_.budget.spend_surplus();
    }
    // It is paid for where it can be, but without it a node could stay impaired for ever.
    const bool due = conduct.take_probe(now);
    std::ignore = due && routing_.budget.spend(1);
    return due;
  };
  const auto probed = std::ranges::find_if(candidates.front(), deserves);
  if (probed == candidates.front().end()) {
    return;
  }
  std::vector<Piece*> held;
  for (std::size_t index = 0; index < pieces.size(); ++index) {
    if (std::ranges::contains(candidates[index], probed->node, &Candidate::node)) {
      held.push_back(pieces[index]);
    }
  }
  routing_.probes.add();
  send(probed->node, std::move(held), Purpose::probe);
}

/// Gives up a request that is silent, and hedges one that is slow.
void RoutedRead::watch(Request& request, Instant now) {
  if (!request.awaited) {
    return;
  }
  const bool silent = now >= request.attempt->silent_at(now) && now >= request.excused_until;
  if (!silent && (!request.may_hedge || now < request.attempt->slow_at())) {
    return;
  }
  request.may_hedge = false;
  std::vector<Piece*> pieces;
  std::vector<Candidates> candidates;
  for (Piece* const piece : request.pieces) {
    if (piece->open) {
      pieces.push_back(piece);
      candidates.push_back(candidates_for(*piece, now));
    }
  }
  const bool has_better = std::ranges::all_of(candidates, [](const Candidates& found) {
    return std::ranges::any_of(found, [](const Candidate& each) { return each.tier <= Tier::far; });
  });
  // Where every node is slow, asking them all would only add to their load.
  if (silent && (has_better || now >= request.attempt->hung_at())) {
    routing_.failovers.add();
    complaints_[request.node] = "it is silent";
    stop_awaiting(request);
    return;
  }
  if (!has_better) {
    request.excused_until = now + 100ms;
    return;
  }
  const Groups groups = group(pieces, candidates);
  if (routing_.budget.spend(groups.size())) {
    for (const auto& [node, grouped] : groups) {
      routing_.hedges.add();
      send(node, grouped, Purpose::hedge);
    }
  }
}

void RoutedRead::send(std::size_t node, std::vector<Piece*> pieces, Purpose purpose) {
  Request& request = requests_.emplace_back();
  request.pieces = std::move(pieces);
  request.purpose = purpose;
  request.awaited = purpose != Purpose::probe;
  request.may_hedge = purpose == Purpose::first;
  for (Piece* const piece : request.pieces) {
    request.keys.append_range(piece->keys);
    if (request.awaited) {
      piece->tried.push_back(node);
      piece->awaited += 1;
    }
  }
  std::ranges::sort(request.keys);
  std::vector<std::string_view> keys;
  keys.reserve(request.keys.size());
  for (const std::uint32_t index : request.keys) {
    keys.push_back(keys_[index]);
  }
  Query query = query_;
  query.keys = keys;
  query.operation = node_operation_;
  query.version_id = static_cast<std::uint64_t>(placed_->version.id);
  // Another copy may have the keys that this one cannot read.
  query.options.partial = !query.range;
  // The deadline is kept here. A node needs one only to hand over in time what it has.
  query.options.deadline.reset();
  if (query_.options.deadline && query_.options.partial && !query.range) {
    query.options.deadline = std::chrono::ceil<std::chrono::milliseconds>(
        (deadline_ - std::chrono::steady_clock::now()) * 4 / 5);
  }
  if (node == in_process_node) {
    request.node = routing_.neighbour->node.value_or("this process");
    request.attempt.emplace(routing_, query, wake_);
  } else {
    const NodeRow& row = sighting_->map->nodes[node];
    const std::string& zone = routing_.options.zone;
    request.node = row.name;
    request.attempt.emplace(routing_, query, sighting_->peers[node],
                            !zone.empty() && zone != row.zone);
  }
}

/// Returns whether any request has ended.
bool RoutedRead::collect(std::span<const pollfd> events) {
  return requests_.remove_if([&](Request& request) {
    const short happened = events.empty() ? short{0} : events.front().revents;
    events = events.subspan(events.empty() ? 0 : 1);
    auto outcome = request.attempt->advance(happened);
    if (outcome && done_) {
      take(request, std::move(*outcome));
    }
    return outcome.has_value();
  }) > 0;
}

void RoutedRead::stop_awaiting(Request& request) {
  if (std::exchange(request.awaited, false)) {
    for (Piece* const piece : request.pieces) {
      piece->awaited -= 1;
    }
  }
}

void RoutedRead::take(Request& request, Result<Values> outcome) {
  const bool was_awaited = request.awaited;
  stop_awaiting(request);
  if (std::ranges::none_of(request.pieces, &Piece::open)) {
    return;
  }
  if (!outcome) {
    const Error& error = outcome.error();
    complaints_[request.node] = error.message;
    if (error.code == ErrorCode::overloaded || error.code == ErrorCode::unauthorized) {
      cause_ = error.code;
    }
    if (is_callers_fault(error.code) && request.purpose != Purpose::probe) {
      answer(error);
    } else if (error.code == ErrorCode::lagging) {
      std::ranges::for_each(request.pieces, [](Piece* piece) { piece->lagged = true; });
    } else if (was_awaited) {
      routing_.failovers.add();
    }
    return;
  }
  routing_.hedges_won.add(request.purpose == Purpose::hedge ? 1 : 0);
  const auto is_settled = [this](std::uint32_t key) {
    return slots_[key].status != ValueStatus::unavailable;
  };
  for (std::size_t at = 0; at < request.keys.size(); ++at) {
    if (!is_settled(request.keys[at])) {
      slots_[request.keys[at]] = {(*outcome)[at].value_or(""), outcome->status(at)};
    }
  }
  for (Piece* const piece : request.pieces) {
    piece->keys.erase(std::remove_if(piece->keys.begin(), piece->keys.end(), is_settled),
                      piece->keys.end());
    piece->open = piece->open && !piece->keys.empty();
    if (piece->open) {
      complaints_[request.node] = "its copy is not ready, or is damaged";
    }
  }
  if (replies_.empty() && request.keys.size() == keys_.size() &&
      std::ranges::all_of(request.keys, is_settled)) {
    whole_reply_ = std::move(*outcome);
  } else {
    replies_.push_back(std::move(*outcome));
  }
}

bool RoutedRead::is_outstanding(const Piece& piece) const {
  return std::ranges::any_of(requests_, [&](const Request& request) {
    return request.purpose != Purpose::probe && std::ranges::contains(request.pieces, &piece);
  });
}

/// For pieces that have no copy left to ask: waits if that may help, or else gives them up.
void RoutedRead::reconsider(std::span<Piece* const> stranded, Instant now) {
  const auto may_wait = [&](std::chrono::seconds patience) {
    return deadline_ != Instant::max() || now - began_ < patience;
  };
  for (Piece* const piece : stranded) {
    const auto& copies = placed_->placement[piece->partition];
    const bool is_new = std::ranges::all_of(
        copies, [](const Copy& copy) { return copy.state == CopyState::building; });
    if (piece->tried.empty() && !piece->lagged &&
        std::ranges::contains(copies, CopyState::serving, &Copy::state)) {
      cause_ = ErrorCode::overloaded;  // All have as much in flight as they may.
    }
    // One look at a newer map may show that the partition has moved.
    if ((piece->lagged && may_wait(patience_for_write)) ||
        (is_new && may_wait(patience_for_copy)) ||
        (pauses_ == 0 && cause_ == ErrorCode::unavailable)) {
      piece->lagged = piece->lagged || is_new;
      pause(now);
      return;
    }
  }
  for (Piece* const piece : stranded) {
    piece->open = false;
  }
  if (!query_.options.partial) {
    std::ranges::for_each(pieces_, [](Piece& piece) { piece.open = false; });
  }
}

Error RoutedRead::failure(ErrorCode code, std::string_view what) const {
  Error error{code, std::string(what)};
  for (const auto& [node, complaint] : complaints_) {
    error.message += fmt::format("; node {}: {}", node, complaint);
  }
  if (complaints_.empty() && code == ErrorCode::unavailable) {
    error.message += "; no node holds a usable copy";
  }
  return error;
}

void RoutedRead::conclude(const Error& if_incomplete) {
  const bool complete = whole_reply_ || (placed_ != nullptr && !query_.range &&
                                         !std::ranges::contains(slots_, ValueStatus::unavailable,
                                                                &Values::Slot::status));
  if (!complete && (!query_.options.partial || query_.range || placed_ == nullptr)) {
    answer(if_incomplete);
    return;
  }
  const std::uint64_t bytes =
      std::transform_reduce(slots_.begin(), slots_.end(), std::uint64_t{0}, std::plus(),
                            [](const Values::Slot& slot) { return slot.bytes.size(); });
  if (const auto allowed = check_read_size(bytes, routing_.options.max_read_bytes); !allowed) {
    answer(allowed.error());
    return;
  }
  const Version& version = placed_->version;
  Values joined = whole_reply_
                      ? std::move(*whole_reply_)
                      : Values({.slots = std::move(slots_),
                                .owner = std::make_shared<std::vector<Values>>(std::move(replies_)),
                                .version = version.number,
                                .type = version.options.type});
  answer(table_type(version.options).finish_spread(query_.operation, std::move(joined)));
}

void RoutedRead::answer(Result<Values> values) {
  deadline_ = std::chrono::steady_clock::now() + drain_time;
  next_look_ = Instant::max();
  replies_.clear();
  if (const ReadCallback done = std::exchange(done_, nullptr)) {
    done(std::move(values));
  }
}

}  // namespace cobble

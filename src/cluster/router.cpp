#include "cluster/router.hpp"

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/random.hpp"
#include "cluster/routed_read.hpp"

#include <algorithm>
#include <future>

namespace cobble {
namespace {

/// For each thread of the router. More would only wait.
constexpr std::size_t most_reads_under_way = 512;

}  // namespace

Result<void> check_hedge_budget(double ratio) {
  if (ratio >= 0 && ratio <= 1) {
    return {};
  }
  return fail(ErrorCode::invalid_argument, "the hedge budget is from 0 to 1, not {}", ratio);
}

Router::Router(Lookout& lookout, RouterOptions options, std::optional<Neighbour> neighbour)
    : routing_{.lookout = lookout,
               .options = std::move(options),
               .neighbour = std::move(neighbour),
               .lots = random_id()},
      loops_(std::clamp(available_cores() / 2, 1U, 16U)) {}

Result<void> Router::admit() {
  routing_.reads.add();
  if (const std::size_t limit = most_reads_under_way * loops_.size(); routing_.under_way >= limit) {
    routing_.shed.add();
    return fail(ErrorCode::overloaded, "{} reads are already waiting for nodes; retry later",
                limit);
  }
  return {};
}

void Router::read(const Query& query, ReadCallback done) {
  if (const auto admitted = admit(); !admitted) {
    done(admitted.error());
    return;
  }
  CallLoop& loop = next_loop();
  auto read = std::make_unique<RoutedRead>(routing_, query, std::move(done), loop.waker());
  read->advance({});
  if (!read->finished()) {
    loop.adopt(std::move(read));
  }
}

/// Nothing unless the neighbour can answer all of it.
std::optional<Values> Router::read_in_process(const Query& query) {
  const auto sighting = routing_.lookout.current();
  const auto placed = sighting->map->find(query.table, query.options.version);
  if (!placed || query.options.after > sighting->commit) {
    return std::nullopt;
  }
  const Version& version = (*placed)->version;
  boost::container::small_vector<std::uint32_t, 32> partitions;
  for (const std::string_view key : query.keys) {
    partitions.push_back(partition_of(key, version.options.partitions));
  }
  if (query.range) {
    partitions.push_back(query.range->partition % version.options.partitions);
  }
  // A node's copy may lag, which only the general way looks into.
  if (routing_.neighbour->node ||
      !routing_.neighbour->serves(version.id, {partitions.data(), partitions.size()})) {
    return std::nullopt;
  }
  Query local = query;
  local.version_id = static_cast<std::uint64_t>(version.id);
  local.options.partial = false;
  Result<Values> values = routing_.neighbour->reader.read(local);
  return values ? std::optional(std::move(*values)) : std::nullopt;
}

Result<Values> Router::read(const Query& query) {
  if (routing_.neighbour) {
    if (auto values = read_in_process(query)) {
      return std::move(*values);
    }
    auto promise = std::make_shared<std::promise<Result<Values>>>();
    auto result = promise->get_future();
    read(query, [promise](Result<Values> values) { promise->set_value(std::move(values)); });
    return result.get();
  }
  // The caller's thread drives the sockets, which spares two wake-ups.
  COBBLE_TRY(admit());
  std::optional<Result<Values>> answer;
  auto read = std::make_unique<RoutedRead>(
      routing_, query, [&answer](Result<Values> values) { answer = std::move(values); }, nullptr);
  std::vector<pollfd> interests;
  for (read->advance({}); !answer; read->advance(interests)) {
    interests.clear();
    read->add_interests(interests);
    poll_until(interests, read->expiry());
  }
  if (!read->finished()) {
    next_loop().adopt(std::move(read));
  }
  return std::move(*answer);
}

std::vector<Metric> Router::metrics() const {
  const auto counter = [](const char* name, const char* help, const Counter& count) {
    return Metric{name, help, Metric::Kind::counter, count.value()};
  };
  return {
      counter("cobble_routed_reads_total", "Batches that this process routed.", routing_.reads),
      counter("cobble_node_requests_total", "Requests to replicas for them, extra ones included.",
              routing_.requests),
      counter("cobble_hedges_sent_total", "Requests repeated because the first was slow.",
              routing_.hedges),
      counter("cobble_hedges_won_total", "Hedges that answered first.", routing_.hedges_won),
      counter("cobble_failovers_total", "Requests that failed or met silence, and went elsewhere.",
              routing_.failovers),
      counter("cobble_probes_total", "Requests repeated to learn how a node is doing.",
              routing_.probes),
      counter("cobble_shed_reads_total", "Batches refused because too many were waiting.",
              routing_.shed),
      counter("cobble_same_zone_bytes_total", "Bytes of values read within this zone.",
              routing_.zone_bytes),
      counter("cobble_cross_zone_bytes_total", "Bytes of values read from other zones.",
              routing_.cross_zone_bytes),
  };
}

}  // namespace cobble

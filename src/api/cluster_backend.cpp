// Joining a cluster, keeping up with it, and changing it.
#include "api/cluster_backend.hpp"

#include "base/errors.hpp"
#include "catalog/schema.hpp"
#include "cluster/survey.hpp"
#include "events/local_events.hpp"
#include "types/table_rules.hpp"

#include <algorithm>

namespace cobble {
namespace {

using namespace std::chrono_literals;

constexpr auto poll_period = 100ms;
/// A restored catalog may have come back to a later commit than the one that was last seen.
constexpr auto all_ends_period = 10s;
/// Past this many files in a partition, writers leave compaction time to catch up.
constexpr std::uint64_t most_files_unhindered = 256;

Instant now() { return std::chrono::steady_clock::now(); }

/// They do not report, but have polled by then.
void await_routers() { std::this_thread::sleep_for(poll_period * 3 / 2); }

Result<void> check_cluster_options(const StoreOptions& options) {
  if (options.objects.empty()) {
    return fail(ErrorCode::invalid_argument, "a cluster needs --objects as well as --catalog");
  }
  if (options.data.empty() && (options.cluster.node || !options.tables.empty())) {
    return fail(ErrorCode::invalid_argument, "a node or a replica needs a data directory");
  }
  if (options.cluster.node && !options.cluster.node->empty()) {
    COBBLE_TRY(check_name(*options.cluster.node, "node"));
  }
  for (const std::string& table : options.tables) {
    COBBLE_TRY(check_table_name(table));
  }
  COBBLE_TRY(options.zone.empty() ? Result<void>() : check_name(options.zone, "zone"));
  return check_hedge_budget(options.cluster.hedge_budget);
}

std::string marker_of(std::string_view store_id) { return fmt::format("store-{}", store_id); }

/// Sets the catalog up, unless it is another than `saved` knows.
Result<ClusterView> first_view(Sql& sql, const ClusterView& saved, Folder& objects) {
  COBBLE_TRY(set_up_catalog(sql));
  Roster roster(sql);
  COBBLE_ASSIGN(const Roster::Poll poll, roster.poll(saved, Roster::Ends::none));
  COBBLE_TRY(roster.mark_objects_once([&] {
    return objects.put_string(marker_of(poll.view.map->store_id),
                              "A Cobble cluster keeps its objects here.\n");
  }));
  return poll.view;
}

std::uint64_t bytes_of(const Result<Values>& values) {
  std::uint64_t bytes = 0;
  for (std::size_t index = 0; values && index < values->size(); ++index) {
    bytes += (*values)[index].value_or("").size();
  }
  return bytes;
}

}  // namespace

Result<std::shared_ptr<ClusterBackend>> ClusterBackend::open(const StoreOptions& options,
                                                             const Environment& environment) {
  COBBLE_TRY(check_cluster_options(options));
  Foundation base{.options = options, .environment = environment};
  const std::stop_token closing = base.closing.get_token();
  const ClusterOptions& cluster = options.cluster;
  COBBLE_ASSIGN(auto sql, environment.open_shared_sql(options.catalog, "cobble", closing));
  COBBLE_ASSIGN(auto folder, open_folder(options.objects, *environment.files, closing));
  Arrival arrival{std::make_unique<Lookout>(
      ClientOptions{.token = cluster.token, .connect_timeout = 2s, .tls_ca = cluster.tls_ca},
      cluster.seeds)};
  if (!options.data.empty()) {
    COBBLE_ASSIGN(base.data, DataDirectory::open(options, *environment.files));
    COBBLE_ASSIGN(const NodeIdentity identity, base.data->identity(cluster.node.value_or("")));
    arrival.node = cluster.node ? std::optional(identity) : std::nullopt;
    arrival.view = base.data->saved_view().value_or(ClusterView());
    arrival.saved_commit = arrival.view.commit;
  }
  if (auto view = first_view(*sql, arrival.view, *folder)) {
    arrival.view = std::move(*view);
  } else if (view.error().code < ErrorCode::locked ||
             view.error().code == ErrorCode::unsupported_format) {
    return view.error();
  } else {
    arrival.catalog_failure = view.error();
    if (!arrival.view.map) {
      const auto learned = arrival.lookout->ask_servers();
      COBBLE_ASSIGN(arrival.view, learned ? learned : view);
    }
  }
  const std::string& store_id = arrival.view.map->store_id;
  base.leases = std::make_unique<Leases>(*sql);
  base.catalog = std::make_unique<Catalog>(
      std::move(sql), *environment.clock,
      CatalogSettings{options.keep_previous, usual_cluster_partitions, cluster.grace}, store_id);
  base.objects = make_folder_store(std::move(folder), marker_of(store_id));
  COBBLE_TRY(base.open_replica());

  const ClusterView view = arrival.view;
  auto backend = std::make_shared<ClusterBackend>(std::move(base), std::move(arrival));
  COBBLE_TRY(backend->member_ ? backend->member_->resume(*view.map) : Result<void>());
  backend->lookout_->start(view, [self = backend.get()] { return self->look(); }, poll_period);
  COBBLE_TRY(backend->member_ && !cluster.node ? backend->await_replica() : Result<void>());
  return backend;
}

ClusterBackend::ClusterBackend(Foundation foundation, Arrival arrival)
    : CatalogBackend(std::move(foundation)),
      lookout_(std::move(arrival.lookout)),
      router_(*lookout_,
              {foundation_.options.zone, foundation_.options.cluster.hedge_budget,
               foundation_.options.max_read_bytes},
              neighbour(arrival.node)),
      polled_(std::move(arrival.view)),
      saved_commit_(arrival.saved_commit),
      set_up_(!arrival.catalog_failure),
      catalog_failure_(std::move(arrival.catalog_failure)) {
  if (arrival.node) {
    duties_.emplace(truth_, *foundation_.leases, *lookout_, *arrival.node, foundation_.options);
  }
  if (const auto& local = foundation_.local) {
    member_.emplace(
        local->parts, local->follower,
        Share{duties_ ? std::optional(duties_->name()) : std::nullopt, foundation_.options.tables},
        [this] {
          if (duties_) {
            duties_->report_soon();
          }
        });
  }
}

ClusterBackend::~ClusterBackend() {
  if (duties_ && !catalog_failure()) {
    duties_->hand_over();
  }
  begin_closing();
  lookout_->stop();
  if (duties_) {
    duties_->stop();
  }
}

std::optional<Neighbour> ClusterBackend::neighbour(const std::optional<NodeIdentity>& node) {
  if (!foundation_.local) {
    return std::nullopt;
  }
  return Neighbour{.reader = foundation_.local->reader,
                   .node = node ? std::optional(node->name) : std::nullopt,
                   .serves = [this](VersionId version, std::span<const std::uint32_t> partitions) {
                     const auto local = foundation_.local->replica->find(version);
                     return local && replica_is_fresh_ &&
                            std::ranges::all_of(partitions, [&](std::uint32_t each) {
                              return local->partitions[each].ready();
                            });
                   }};
}

Result<void> ClusterBackend::await_replica() {
  while (!member_->caught_up() && !catalog_failure()) {
    if (const std::string problem = member_->report().problem; !problem.empty()) {
      return fail(ErrorCode::unavailable, "cannot build the replica: {}", problem);
    }
    lookout_->fresh();
  }
  return {};
}

Result<ClusterView> ClusterBackend::look() {
  Result<ClusterView> view = poll_catalog();
  std::unique_lock lock(mutex_);
  catalog_failure_ = view ? std::nullopt : std::optional(view.error());
  polled_at_ = now();
  lock.unlock();
  if (!view && now() - servers_asked_at_ >= 1s) {
    view = lookout_->ask_servers();
    servers_asked_at_ = now();
    // A replica that alone has lost the catalog falls behind the nodes.
    missed_since_ =
        view && view->commit > polled_.commit ? std::min(missed_since_, now()) : missed_since_;
    if (!duties_ && missed_since_ < now() - foundation_.options.cluster.max_lag) {
      replica_is_fresh_ = false;
    }
  }
  return view;
}

Result<ClusterView> ClusterBackend::poll_catalog() {
  if (!set_up_) {
    COBBLE_TRY(set_up_catalog(truth_.catalog.sql()));
    set_up_ = true;
  }
  // After a poll that fails, the next reads all.
  const Instant all_ends_at = std::exchange(all_ends_at_, {});
  const bool all_ends = all_ends_at == Instant() || now() - all_ends_at >= all_ends_period;
  const auto ends = all_ends ? Roster::Ends::all : Roster::Ends::changed;
  COBBLE_ASSIGN(Roster::Poll poll, roster_.poll(polled_, member_ ? ends : Roster::Ends::none));
  all_ends_at_ = all_ends ? now() : all_ends_at;
  if (const WriteToken known = std::max(polled_.commit, std::exchange(saved_commit_, {}));
      poll.view.commit < known) {
    const std::lock_guard lock(mutex_);
    restore_notice_ = fmt::format(
        "the catalog went back from commit {} to {}, as after a restore; later writes are lost",
        static_cast<std::uint64_t>(known), static_cast<std::uint64_t>(poll.view.commit));
  }
  polled_ = poll.view;
  missed_since_ = Instant::max();
  if (member_) {
    // Before the replica acts on it, so that a restart never knows less than the replica holds.
    if ((saved_.map != polled_.map || (all_ends && saved_.commit != polled_.commit)) &&
        foundation_.data->save_view(polled_)) {
      saved_ = polled_;
    }
    member_->observe(std::move(poll));
    // The placer judges a node. Another replica has to judge itself.
    replica_is_fresh_ = duties_ || polled_.map->nodes.empty() ||
                        member_->lag() <= foundation_.options.cluster.max_lag;
  }
  return polled_;
}

std::optional<Error> ClusterBackend::catalog_failure() {
  const std::lock_guard lock(mutex_);
  if (!catalog_failure_ && now() - polled_at_ > 3s) {
    return fail(ErrorCode::unavailable, "it does not answer");
  }
  return catalog_failure_;
}

Result<void> ClusterBackend::check_reachable() {
  if (catalog_failure()) {
    lookout_->fresh();  // It may be back.
    if (const auto failure = catalog_failure()) {
      return fail(ErrorCode::unavailable, "nothing can be changed without the catalog: {}",
                  failure->message);
    }
  }
  return {};
}

void ClusterBackend::read(const Query& query, ReadCallback done) {
  if (query.version_id == 0) {
    router_.read(query, std::move(done));
  } else if (!foundation_.local) {
    done(fail(ErrorCode::unavailable, "this is a router, and holds no data"));
  } else {
    foundation_.local->reader.read(query, [this, done = std::move(done)](Result<Values> values) {
      served_bytes_.add(bytes_of(values));
      if (!values && values.error().code == ErrorCode::lagging) {
        lookout_->request();
      }
      done(std::move(values));
    });
  }
}

Result<Values> ClusterBackend::read(const Query& query) {
  return query.version_id != 0 && foundation_.local ? foundation_.local->reader.read(query)
                                                    : router_.read(query);
}

Result<void> ClusterBackend::advertise(std::string_view url) {
  COBBLE_ASSIGN(const ServerUrl parsed, ServerUrl::parse(url));
  if (!duties_ || advertised_.exchange(true)) {
    return fail(ErrorCode::invalid_argument, "only a node is advertised, and only once");
  }
  COBBLE_TRY(duties_->start(*member_, parsed.origin() + parsed.prefix, !catalog_failure()));
  foundation_.local->start_tidying();
  local_events().take_duties();
  return {};
}

Result<void> ClusterBackend::place_table(std::string_view table, const Replication& replication) {
  COBBLE_TRY(check_reachable());
  COBBLE_TRY(truth_.catalog.place_table(table, replication));
  lookout_->fresh();
  return {};
}

Result<void> ClusterBackend::change_node(std::string_view name, NodeChange change) {
  COBBLE_TRY(check_reachable());
  COBBLE_TRY(change == NodeChange::remove
                 ? roster_.remove(name)
                 : roster_.set_draining(name, change == NodeChange::drain));
  lookout_->fresh();
  return {};
}

Result<std::string> ClusterBackend::cluster_map(std::uint64_t known) {
  return encode_view(*lookout_->current(), known);
}

Result<std::shared_ptr<const StateRows>> ClusterBackend::published_state(std::string_view table) {
  static const auto none = std::make_shared<const StateRows>();
  const std::shared_ptr<const ClusterMap> map = lookout_->current()->map;
  const auto rows = map->published.find(table);
  return rows == map->published.end() ? none : std::shared_ptr<const StateRows>(map, &rows->second);
}

Result<void> ClusterBackend::await_readers(const std::string& table) {
  COBBLE_TRY(CatalogBackend::await_readers(table));
  await_routers();
  return {};
}

Result<void> ClusterBackend::show_write(const std::string& table,
                                        std::span<const BatchObject> files) {
  const auto sighting = lookout_->current();
  const auto placed = sighting->map->find(table);
  if (!placed) {
    std::ignore = show(table, Urgency::where_possible);  // The write stands in any case.
    return {};
  }
  lookout_->request();
  const Version& version = (*placed)->version;
  const auto count = files.empty()
                         ? Result<std::uint64_t>(0)
                         : truth_.catalog.file_count({version.id, files.front().summary.partition %
                                                                      version.options.partitions});
  if (count && *count > most_files_unhindered) {
    std::this_thread::sleep_for(std::min<std::chrono::milliseconds>(
        1ms * static_cast<std::int64_t>(*count - most_files_unhindered), 1s));
  }
  return {};
}

Result<void> ClusterBackend::await(
    std::string_view table,
    const std::function<Result<bool>(const Sighting&, const Reports&)>& is_done) {
  constexpr auto patience = 10s;
  for (Instant hopeful_at = now();; std::this_thread::sleep_for(20ms)) {
    const auto sighting = lookout_->fresh();
    COBBLE_ASSIGN(const Reports reports, roster_.reports());
    COBBLE_ASSIGN(const bool done, is_done(*sighting, reports));
    if (done) {
      return {};
    }
    // However long a download takes, it is waited for.
    if (const auto obstacle = find_obstacle(*sighting->map, reports, table); !obstacle) {
      hopeful_at = now();
    } else if (now() - hopeful_at > patience + foundation_.options.cluster.max_lag) {
      return Error{ErrorCode::unavailable, *obstacle};
    }
  }
}

Result<WriteToken> ClusterBackend::show(const std::string& table, Urgency urgency) {
  std::optional<WriteToken> token;
  std::vector<LogPosition> ends;
  bool switched = false;
  const auto is_shown = [&](const Sighting& sighting, const Reports& reports) -> Result<bool> {
    const ClusterMap& map = *sighting.map;
    const auto is_up = [&](const auto& entry) {
      return reports.now - entry.second.seen_at <= down_after_ms;
    };
    if (std::ranges::none_of(reports.nodes, is_up)) {
      return urgency == Urgency::where_possible
                 ? Result(true)
                 : fail(ErrorCode::unavailable, "no node is up; it will be served once one is");
    }
    const auto versions = map.versions_of(table);
    if (urgency == Urgency::must_be_readable &&
        std::ranges::count(versions, Role::loaded,
                           [](const auto& each) { return each.version.role; }) > 0) {
      switched = true;
      return false;
    }
    const auto current = map.find(table);
    if (!token) {
      token = sighting.commit;
      COBBLE_ASSIGN(ends, current ? truth_.catalog.log_ends((*current)->version.id) : Result(ends));
    }
    // Every node routes, so each must have learned of the change.
    return std::ranges::all_of(
               reports.nodes,
               [&](const auto& entry) { return !is_up(entry) || entry.second.commit >= *token; }) &&
           (!current || ends.size() != (*current)->placement.size() ||
            count_unshown(map, reports, **current, ends) == 0);
  };
  const Result<void> shown = await(table, is_shown);
  COBBLE_TRY(urgency == Urgency::must_be_readable ? shown : Result<void>());
  if (switched || urgency == Urgency::where_possible) {
    await_routers();
  }
  // A replica in this process is read before any node.
  while (member_ && !duties_ && member_->lag() > 0ms && member_->report().problem.empty() &&
         !catalog_failure()) {
    lookout_->fresh();
  }
  return token.value_or(WriteToken{});
}

}  // namespace cobble

#include <cobble/client.hpp>

#include "api/backend.hpp"
#include "base/errors.hpp"
#include "base/json.hpp"
#include "cluster/router.hpp"
#include "events/service.hpp"
#include "objects/directory_folder.hpp"
#include "pillar/service.hpp"
#include "types/options_json.hpp"
#include "wire/client_side.hpp"

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace cobble {
namespace {

std::string table_path(std::string_view table, std::string_view action = {}) {
  return fmt::format("/tables/{}{}", table, action);
}

std::string scoped(Scope scope, const std::string& path) {
  return scope == Scope::this_node ? "/node" + path : path;
}

std::string segment(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

std::string upload_path(std::string_view upload_id, std::string_view action = {}) {
  return fmt::format("/uploads/{}{}", segment(upload_id), action);
}

Result<HeldSnapshot> parse_snapshot(std::string_view reply) {
  HeldSnapshot held;
  JsonReader json(reply);
  COBBLE_TRY(json.members([&](std::string_view name) -> Result<void> {
    if (name == "id") {
      COBBLE_ASSIGN(held.id, json.string());
      return {};
    }
    COBBLE_ASSIGN(const std::string_view value, json.raw());
    if (name == "manifest") {
      held.manifest = value;
    }
    return {};
  }));
  return held;
}

constexpr std::chrono::milliseconds map_period(500);

class RemoteBackend final : public Backend {
 public:
  explicit RemoteBackend(std::unique_ptr<RemoteNode> node) : node_(std::move(node)) {}

  /// From here on it reads straight from the nodes, if the server proves to be a cluster's.
  Result<void> route(const ClientOptions& options) {
    if (const auto map = cluster_map(0); !map) {
      // A wrong token is told by the calls that need one.
      return map.error().code <= ErrorCode::not_found ? Result<void>() : map.error();
    }
    lookout_ = std::make_unique<Lookout>(options, std::vector{options.url});
    COBBLE_ASSIGN(const ClusterView view, lookout_->ask_servers());
    lookout_->start(view, [this] { return lookout_->ask_servers(); }, map_period);
    router_.emplace(*lookout_, RouterOptions{options.zone, options.hedge_budget});
    return {};
  }

  void read(const Query& query, ReadCallback done) override {
    reader().read(query, std::move(done));
  }
  Result<Values> read(const Query& query) override { return reader().read(query); }

  Result<WriteToken> write(std::string_view table, std::span<const Record> records,
                           const TableRequirements& requirements) override {
    return ask<WriteToken>({"POST", "/write", CallKind::change,
                            protocol::write_request(table, records, requirements)});
  }

  Result<TableOptions> table_options(std::string_view table) override {
    COBBLE_ASSIGN(const TableInfo info, table_info(table));
    return info.options;
  }
  std::optional<TableOptions> known_table_options(std::string_view) override {
    return std::nullopt;
  }
  Result<TableInfo> table_info(std::string_view table) override {
    return ask<TableInfo>({"GET", table_path(table)});
  }
  Result<std::vector<TableInfo>> tables() override {
    return ask<std::vector<TableInfo>>({"GET", "/tables"});
  }
  Result<void> create_table(std::string_view table, const TableOptions& options) override {
    return tell({"PUT", table_path(table), CallKind::change, options_to_json(options)});
  }
  Result<void> drop_table(std::string_view table) override {
    return tell({"DELETE", table_path(table), CallKind::change});
  }
  Result<void> prepare_table(std::string_view table,
                             const TableRequirements& requirements) override {
    return tell({"POST", table_path(table, "/prepare"), CallKind::change,
                 requirements_to_json(requirements)});
  }
  Result<void> rollback_table(std::string_view table) override {
    return tell({"POST", table_path(table, "/rollback"), CallKind::change});
  }
  Result<void> compact_table(std::string_view table, Scope scope) override {
    return tell({"POST", scoped(scope, table_path(table, "/compact")), CallKind::long_job});
  }

  Result<void> place_table(std::string_view table, const Replication& replication) override {
    return tell({"PUT", table_path(table, "/placement"), CallKind::change,
                 replication_to_json(replication)});
  }
  Result<void> change_node(std::string_view name, NodeChange change) override {
    if (change == NodeChange::remove) {
      return tell({"DELETE", fmt::format("/nodes/{}", name), CallKind::change});
    }
    return tell(
        {"POST",
         fmt::format("/nodes/{}/{}", name, change == NodeChange::drain ? "drain" : "resume"),
         CallKind::change});
  }
  Result<std::string> cluster_map(std::uint64_t known) override {
    return node_->call({"GET", fmt::format("/cluster/map/{}", known)});
  }

  Result<Status> status() override {
    COBBLE_ASSIGN(Status status, ask<Status>({"GET", "/status"}));
    for (Metric& own : router_ ? router_->metrics() : std::vector<Metric>()) {
      own.name.insert(own.name.find('_'), "_client");
      status.metrics.push_back(std::move(own));
    }
    return status;
  }
  bool ready() override { return node_->call({"GET", "/readyz"}).ok(); }
  Result<VerifyReport> verify(Scope scope) override {
    return ask<VerifyReport>({"POST", scoped(scope, "/verify"), CallKind::long_job});
  }

  EventService& events() override { return *events_; }
  PillarService& pillar() override { return *pillar_; }

  Result<ScratchSpace> scratch() override { return temporary_space(); }
  Result<UploadPlan> begin_upload(const UploadRequest& request) override {
    return ask<UploadPlan>(
        {"POST", "/uploads", CallKind::change, protocol::upload_request(request)});
  }
  Result<void> stage_file(std::string_view upload_id, std::uint64_t number,
                          const Path& file) override {
    COBBLE_ASSIGN(auto source, real_file_system().open(file, ReadMode::buffered));
    const std::uint64_t size = source->size();
    return stage_stream(upload_id, number, size, *pieces_of(std::move(source)));
  }
  Result<void> stage_stream(std::string_view upload_id, std::uint64_t number, std::uint64_t size,
                            PieceStream& stream) override {
    return tell({.method = "PUT",
                 .path = upload_path(upload_id, fmt::format("/files/{}", number)),
                 .kind = CallKind::change,
                 .stream = &stream,
                 .stream_bytes = size});
  }
  Result<CommitReceipt> commit_upload(std::string_view upload_id,
                                      std::uint64_t file_count) override {
    auto receipt = ask<CommitReceipt>({"POST", upload_path(upload_id, "/commit"),
                                       CallKind::long_job, protocol::commit_request(file_count)});
    renew_map();
    return receipt;
  }
  Result<void> abort_upload(std::string_view upload_id) override {
    return tell({"DELETE", upload_path(upload_id)});
  }

  Result<HeldSnapshot> begin_snapshot() override {
    COBBLE_ASSIGN(const std::string reply, node_->call({"POST", "/snapshots", CallKind::change}));
    return parse_snapshot(reply);
  }
  Result<std::string> read_snapshot(std::string_view id, std::string_view object,
                                    std::uint64_t offset) override {
    return node_->call(
        {"GET", fmt::format("/snapshots/{}/objects/{}/{}", segment(id), segment(object), offset)});
  }
  Result<void> end_snapshot(std::string_view id) override {
    return tell({"DELETE", "/snapshots/" + segment(id)});
  }

 private:
  Reader& reader() { return router_ ? static_cast<Reader&>(*router_) : *node_; }

  /// So that the caller's next read sees the change that it has made.
  void renew_map() {
    if (lookout_) {
      lookout_->fresh();
    }
  }

  Result<void> tell(Call call) {
    const bool changes_tables = call.path.starts_with("/tables");
    COBBLE_TRY(node_->call(std::move(call)));
    if (changes_tables) {
      renew_map();
    }
    return {};
  }

  template <typename Report>
  Result<Report> ask(Call call) {
    COBBLE_ASSIGN(const std::string reply, node_->call(std::move(call)));
    auto report = protocol::parse_report<Report>(reply);
    if (!report) {
      return fail(ErrorCode::unavailable, "cannot understand the server's reply: {}",
                  report.error().message);
    }
    return report;
  }

  std::unique_ptr<RemoteNode> node_;
  std::unique_ptr<Lookout> lookout_;
  std::optional<Router> router_;
  std::unique_ptr<EventService> events_ =
      make_remote_events([this](std::string_view action, std::string body, EventsCall call) {
        constexpr std::array kinds{CallKind::read, CallKind::change, CallKind::long_job};
        return node_->call({"POST", fmt::format("/events/{}", action),
                            kinds.at(static_cast<std::size_t>(call)), std::move(body)});
      });
  std::unique_ptr<PillarService> pillar_ =
      make_remote_pillar([this](std::string_view action, std::string body, bool is_long) {
        return node_->call({action == "status" ? "GET" : "POST", fmt::format("/pillar/{}", action),
                            is_long ? CallKind::long_job : CallKind::change, std::move(body)});
      });
};

}  // namespace

Result<Client> Client::connect(const ClientOptions& options) {
  COBBLE_ASSIGN(auto node, RemoteNode::open(options));
  COBBLE_TRY(check_hedge_budget(options.hedge_budget));
  COBBLE_TRY(node->resolve());
  COBBLE_TRY(node->call({"GET", "/livez"}));
  auto backend = std::make_shared<RemoteBackend>(std::move(node));
  COBBLE_TRY(options.route ? backend->route(options) : Result<void>());
  return Client(std::move(backend));
}

}  // namespace cobble

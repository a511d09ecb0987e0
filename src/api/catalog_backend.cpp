#include "api/catalog_backend.hpp"

#include "base/random.hpp"
#include "batch/checked_copy.hpp"
#include "events/local_events.hpp"
#include "log/file_embeddings.hpp"
#include "pillar/local_pillar.hpp"

#include <tuple>

namespace cobble {

namespace {

PillarDatabase pillar_database(const Foundation& base, Host& host) {
  const std::string& url =
      base.options.pillar_state.empty() ? base.options.catalog : base.options.pillar_state;
  if (url.empty()) {
    const Path file = base.data->path / "pillar.sqlite";
    return {pillar::Dialect::sqlite, [&base, file] { return base.environment.open_sql(file); },
            [&base, file] { return base.environment.files->exists(file); }};
  }
  // A row of the catalog, under a name that no table can have, tells the other processes.
  const std::string owner = "pillar:";
  return {pillar::Dialect::postgres,
          [&base, url, owner]() -> Result<std::unique_ptr<Sql>> {
            if (url == base.options.catalog) {
              COBBLE_TRY(base.catalog->change_state(owner, {.changed = {{"used", ""}}}));
            }
            return base.environment.open_shared_sql(url, "cobble_pillar", base.closing.get_token());
          },
          [&base, &host, owner] {
            const auto rows = host.check_reachable() ? base.catalog->state(owner, "") : Error{};
            return !base.options.pillar_state.empty() || (rows && !rows->empty());
          }};
}

}  // namespace

Result<void> Foundation::open_replica() {
  if (!data) {
    COBBLE_ASSIGN(const ScratchSpace temporary, temporary_space());
    scratch = temporary.directory;
    return {};
  }
  scratch = data->scratch();
  COBBLE_TRY(data->clear_scratch());
  COBBLE_ASSIGN(local,
                ReplicaStack::open(options, *data, truth(), environment.compaction, leases.get()));
  return {};
}

Truth Foundation::truth() const {
  return {*catalog,
          *objects,
          {.files = *environment.files,
           .directory = scratch,
           .pacer = local ? &local->pacer : nullptr,
           .transient = !data}};
}

CatalogBackend::CatalogBackend(Foundation foundation)
    : foundation_(std::move(foundation)),
      truth_(foundation_.truth()),
      committer_(truth_,
                 [this](const std::string& table, std::span<const BatchObject> files) {
                   return show_write(table, files);
                 }),
      events_(std::make_unique<LocalEvents>(*this, foundation_.environment.background)),
      pillar_(std::make_unique<LocalPillar>(*this, pillar_database(foundation_, *this))) {}

CatalogBackend::~CatalogBackend() = default;

EventService& CatalogBackend::events() { return *events_; }

PillarService& CatalogBackend::pillar() { return *pillar_; }

Result<void> CatalogBackend::await_readers(const std::string& table) {
  COBBLE_TRY(show(table, Urgency::must_be_readable));
  return {};
}

void CatalogBackend::begin_closing() {
  events_->close([this] {
    foundation_.closing.request_stop();
    if (foundation_.local) {
      foundation_.local->pacer.cancel_all();
      foundation_.local->tidying.stop();
    }
  });
}

Result<WriteToken> CatalogBackend::write(std::string_view table, std::span<const Record> records,
                                         const TableRequirements& requirements) {
  COBBLE_TRY(check_reachable());
  return committer_.write(std::string(table), records, requirements);
}

Result<void> CatalogBackend::create_table(std::string_view table, const TableOptions& options) {
  COBBLE_TRY(check_reachable());
  COBBLE_TRY(truth_.catalog.create_table(table, options));
  COBBLE_TRY(show(std::string(table), Urgency::where_possible));
  return {};
}

Result<void> CatalogBackend::drop_table(std::string_view table) {
  COBBLE_TRY(check_reachable());
  events_->run_errands();  // Or buffered events would go to a new table of that name.
  COBBLE_TRY(truth_.catalog.drop_table(table));
  const Result<WriteToken> shown = show(std::string(table), Urgency::where_possible);
  COBBLE_TRY(tidy(table));
  COBBLE_TRY(shown);
  return {};
}

Result<void> CatalogBackend::prepare_table(std::string_view table,
                                           const TableRequirements& requirements) {
  COBBLE_TRY(check_reachable());
  return truth_.catalog.prepare_version(table, requirements);
}

Result<void> CatalogBackend::rollback_table(std::string_view table) {
  COBBLE_TRY(check_reachable());
  COBBLE_TRY(truth_.catalog.roll_back(table));
  COBBLE_TRY(show(std::string(table), Urgency::where_possible));
  return {};
}

Result<UploadPlan> CatalogBackend::begin_upload(const UploadRequest& request) {
  COBBLE_TRY(check_reachable());
  return truth_.catalog.begin_upload(request);
}

Result<void> CatalogBackend::stage_file(std::string_view upload_id, std::uint64_t number,
                                        const Path& file) {
  COBBLE_ASSIGN(const TableOptions options, truth_.catalog.upload_options(upload_id));
  COBBLE_ASSIGN(const Embeddings embeddings, file_embeddings(truth_.scratch.files, file, options));
  return truth_.publish({&file, 1}, [&](std::span<const BatchObject> stored) {
    return truth_.catalog.add_upload_file(upload_id, number, stored.front(), embeddings);
  });
}

Result<void> CatalogBackend::stage_stream(std::string_view upload_id, std::uint64_t number,
                                          std::uint64_t /*size*/, PieceStream& stream) {
  CheckedCopy copy(truth_.scratch);
  COBBLE_TRY(stream.for_each([&](std::string_view piece) { return copy.append(piece); }));
  COBBLE_ASSIGN(const ScratchPath file, copy.finish());
  return stage_file(upload_id, number, file.path());
}

Result<CommitReceipt> CatalogBackend::commit_upload(std::string_view upload_id,
                                                    std::uint64_t file_count) {
  if (!truth_.catalog.is_shared()) {
    // Once committed, it must be applied, even if that takes the last byte of the disk.
    COBBLE_ASSIGN(const std::uint64_t index_bytes, truth_.catalog.upload_index_bytes(upload_id));
    COBBLE_TRY(index_bytes > 0 ? truth_.scratch.require_room(index_bytes) : Result<void>());
  }
  COBBLE_ASSIGN(auto commit, truth_.catalog.commit_upload(upload_id, file_count));
  const Result<WriteToken> shown = show(commit.table, Urgency::must_be_readable);
  if (!shown) {
    return shown.error().within("the import is stored, but cannot be read yet");
  }
  std::ignore = tidy(commit.table);  // Maintenance tries again, and reports a failure.
  commit.receipt.token = std::max(commit.receipt.token, *shown);
  return commit.receipt;
}

Result<void> CatalogBackend::abort_upload(std::string_view upload_id) {
  COBBLE_TRY(truth_.catalog.abort_upload(upload_id));
  return tidy({});
}

Result<HeldSnapshot> CatalogBackend::begin_snapshot() {
  COBBLE_TRY(check_reachable());
  std::string id = random_name();
  COBBLE_ASSIGN(const Snapshot snapshot, truth_.catalog.begin_snapshot(id));
  return HeldSnapshot{std::move(id), snapshot_to_json(snapshot)};
}

Status CatalogBackend::common_status(bool catalog_answers) {
  constexpr auto counter = Metric::Kind::counter;
  Status status{.release = std::string(release()),
                .zone = foundation_.options.zone,
                .direct_io = foundation_.data && foundation_.data->direct_io,
                .metrics = {{"cobble_writes_total", "Batches of records written.", counter,
                             committer_.writes()},
                            {"cobble_write_commits_total", "Commits that those writes shared.",
                             counter, committer_.commits()}}};
  if (foundation_.local) {
    foundation_.local->describe(status);
  }
  events_->describe(status);
  if (catalog_answers) {
    pillar_->describe(status);
  }
  return status;
}

void note_other_version(TableInfo& info, const Version& version) {
  if (version.role == Role::previous) {
    info.previous_version = version.number;
  } else if (version.is_next()) {
    info.next_version = version.number;
  }
}

}  // namespace cobble

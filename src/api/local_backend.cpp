#include "api/local_backend.hpp"

#include "events/local_events.hpp"
#include "objects/stand_alone.hpp"
#include "types/table_rules.hpp"

#include <algorithm>

namespace cobble {

Result<std::shared_ptr<LocalBackend>> LocalBackend::open(const StoreOptions& options,
                                                         const Environment& environment) {
  Foundation base{.options = options, .environment = environment};
  COBBLE_ASSIGN(base.data, DataDirectory::open(options, *environment.files));
  COBBLE_ASSIGN(auto sql, environment.open_sql(base.data->path / catalog_file_name));
  COBBLE_ASSIGN(base.catalog, Catalog::open(std::move(sql), *environment.clock,
                                            {options.keep_previous, usual_partitions}));
  COBBLE_ASSIGN(base.objects, open_stand_alone_objects(*environment.files, base.data->path,
                                                       options.objects, base.closing.get_token()));
  COBBLE_TRY(base.open_replica());
  auto backend = std::make_shared<LocalBackend>(std::move(base));
  COBBLE_TRY(backend->local_.maintenance.recover());
  if (environment.background) {
    backend->local_.start_tidying();
    backend->local_events().take_duties();
  }
  return backend;
}

/// Whether the partitions of these files are up to date, whatever has befallen the others.
bool LocalBackend::are_applied(std::string_view table, std::span<const BatchObject> files) const {
  const auto served = local_.replica->served(table);
  const auto ends = served ? truth_.catalog.log_ends(served->version.id) : Error{};
  return ends && ends->size() == served->partitions.size() &&
         std::ranges::all_of(files, [&](const BatchObject& file) {
           const std::uint32_t partition = file.summary.partition;
           return file.summary.partitions != ends->size() ||
                  served->partitions[partition].position() == (*ends)[partition];
         });
}

Result<std::shared_ptr<const StateRows>> LocalBackend::published_state(std::string_view table) {
  const std::lock_guard lock(mutex_);
  if (const auto known = published_.find(table); known != published_.end()) {
    return known->second;
  }
  COBBLE_ASSIGN(StateRows rows, truth_.catalog.state(table, published_prefix));
  return published_[std::string(table)] = std::make_shared<const StateRows>(std::move(rows));
}

std::optional<Host::AtHand> LocalBackend::at_hand(std::string_view table) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) {
    return std::nullopt;
  }
  const auto known = published_.find(table);
  return known != published_.end() ? std::optional(AtHand{local_.reader, known->second})
                                   : std::nullopt;
}

void LocalBackend::forget_published(const std::string& table) {
  const std::lock_guard lock(mutex_);
  published_.erase(table);
}

Result<void> LocalBackend::show_write(const std::string& table,
                                      std::span<const BatchObject> files) {
  if (files.empty()) {
    forget_published(table);
  }
  if (const auto applied = local_.follower.follow(table);
      !applied && (applied.error().code != ErrorCode::corrupt || !are_applied(table, files))) {
    return applied.error().within("the write is stored, but cannot be read yet");
  }
  local_.compactor.relieve(table);
  return {};
}

Result<WriteToken> LocalBackend::show(const std::string& table, Urgency /*urgency*/) {
  forget_published(table);
  COBBLE_TRY(local_.follower.follow_and_switch(table));
  return WriteToken{};  // Every read shows it.
}

Result<void> LocalBackend::tidy(std::string_view table) {
  local_.compactor.relieve(table);
  return truth_.collect_garbage();
}

Result<void> LocalBackend::compact_table(std::string_view table, Scope /*scope*/) {
  COBBLE_TRY(table_options(table));
  return local_.compactor.compact_thoroughly(table);
}

Result<TableOptions> LocalBackend::table_options(std::string_view table) {
  auto options = known_table_options(table);
  return options ? Result(std::move(*options)) : table_not_found(table);
}

std::optional<TableOptions> LocalBackend::known_table_options(std::string_view table) {
  const auto served = local_.replica->served(table);
  return served ? std::optional(*served->options()) : std::nullopt;
}

Result<TableInfo> LocalBackend::table_info(std::string_view table) {
  const auto served = local_.replica->served(table);
  if (!served) {
    return table_not_found(table);
  }
  TableInfo info{
      .name = std::string(table), .options = *served->options(), .version = served->version.number};
  for (const LocalPartition& partition : served->partitions) {
    const LocalPartition::Totals totals = partition.totals();
    info.unavailable_partitions += partition.ready() ? 0 : 1;
    info.keys += totals.keys;
    info.live_bytes += totals.live_bytes;
    info.file_bytes += totals.file_bytes;
    info.files += totals.files;
  }
  COBBLE_ASSIGN(const auto versions, truth_.catalog.versions(table));
  for (const Version& version : versions) {
    note_other_version(info, version);
  }
  return info;
}

Result<std::vector<TableInfo>> LocalBackend::tables() {
  std::vector<TableInfo> all;
  for (const std::string& table : local_.replica->served_tables()) {
    if (auto info = table_info(table)) {
      all.push_back(std::move(*info));
    } else if (info.error().code != ErrorCode::table_not_found) {
      return info.error();
    }
  }
  return all;
}

bool LocalBackend::ready() {
  return std::ranges::all_of(local_.replica->served_tables(), [this](const std::string& table) {
    const auto served = local_.replica->served(table);
    return !served || std::ranges::all_of(served->partitions, &LocalPartition::ready);
  });
}

Result<Status> LocalBackend::status() {
  Status status = common_status();
  status.role = "stand-alone";
  status.ready = ready();
  COBBLE_ASSIGN(status.tables, tables());
  return status;
}

}  // namespace cobble

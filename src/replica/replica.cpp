#include "replica/replica.hpp"

#include "base/errors.hpp"
#include "disk/descriptor.hpp"
#include "types/table_rules.hpp"

#include <algorithm>
#include <ranges>

namespace cobble {
namespace {

Result<void> check_layout(Index& index) {
  std::string layout;
  COBBLE_TRY(
      index.scan(index_key(IndexKind::layout), {}, [&](std::string_view, std::string_view value) {
        layout = value;
        return false;
      }));
  if (layout.empty()) {
    IndexBatch batch;
    batch.put(index_key(IndexKind::layout), index_layout);
    return index.write(batch);
  }
  return layout == index_layout ? Result<void>()
                                : fail(ErrorCode::corrupt, "the index has another layout");
}

}  // namespace

Replica::Held::Held(const Version& version) : state(std::make_shared<LocalVersion>(version)) {
  auto ended = std::make_shared<std::promise<void>>();
  leases_ended = ended->get_future();
  lease = {state.get(), [kept = state, ended](const LocalVersion*) { ended->set_value(); }};
}

Result<std::unique_ptr<Replica>> Replica::open(FileSystem& files, const ReplicaOptions& options) {
  // The index needs more memory as the data grows, and the cache's size is our only hint at that.
  const std::uint64_t index_share = options.cache_bytes / 32;
  COBBLE_ASSIGN(const auto cache, Cache::create(options.cache_bytes - index_share,
                                                std::max(gibibyte, 2 * options.max_read_bytes)));
  const Path index_directory = options.directory / "index";
  const Path files_directory = options.directory / "files";
  COBBLE_TRY(files.create_directories(files_directory));

  const auto attempt = [&]() -> Result<std::unique_ptr<Replica>> {
    COBBLE_ASSIGN(auto index, Index::open(index_directory, (32 * mebibyte) + index_share));
    COBBLE_TRY(check_layout(*index));
    auto replica = std::make_unique<Replica>(std::move(index), cache, files, files_directory);
    COBBLE_TRY(replica->load());
    return replica;
  };
  auto replica = attempt();
  if (replica || replica.error().code != ErrorCode::corrupt) {
    return replica;
  }
  COBBLE_TRY(files.remove(index_directory));
  return attempt();
}

Replica::Replica(std::unique_ptr<Index> index, std::shared_ptr<Cache> cache, FileSystem& files,
                 Path files_directory)
    : index_(std::move(index)),
      cache_(std::move(cache)),
      files_(files, std::move(files_directory), descriptor_limit() / 4) {}

Result<void> Replica::load() {
  COBBLE_TRY(index_->scan(index_key(IndexKind::version), {},
                          [this](std::string_view, std::string_view value) -> Result<bool> {
                            COBBLE_ASSIGN(const Version version, decode_version(value));
                            COBBLE_TRY(load_partitions(
                                *versions_.try_emplace(version.id, version).first->second.state));
                            return true;
                          }));
  return index_->scan(
      index_key(IndexKind::table), {}, [this](std::string_view table, std::string_view value) {
        const auto held = versions_.find(VersionId{ByteReader(value).fixed<std::uint64_t>()});
        if (held != versions_.end()) {
          served_.emplace(table, &held->second);
        }
        return true;
      });
}

Result<void> Replica::load_partitions(LocalVersion& version) {
  const auto scan = [&](IndexKind kind, const auto& take) {
    return index_->scan(index_key(kind, version.version.id), {},
                        [&](std::string_view key, std::string_view value) -> Result<bool> {
                          ByteReader reader(key);
                          const auto number = reader.ordered<std::uint16_t>();
                          if (number >= version.partitions.size()) {
                            return fail(ErrorCode::corrupt,
                                        "the index names a partition that its table lacks");
                          }
                          COBBLE_TRY(take(version.partitions[number], reader, value));
                          return true;
                        });
  };
  COBBLE_TRY(
      scan(IndexKind::position,
           [](LocalPartition& partition, ByteReader&, std::string_view value) -> Result<void> {
             COBBLE_ASSIGN(const LogPosition position, decode_position(value));
             partition.set_position(position);
             return {};
           }));
  return scan(
      IndexKind::file,
      [](LocalPartition& partition, ByteReader& key, std::string_view value) -> Result<void> {
        COBBLE_ASSIGN(const LocalFile file, decode_local_file(value));
        partition.change_files({{FileId{key.ordered<std::uint64_t>()}, file}}, {});
        return {};
      });
}

Result<std::shared_ptr<const LocalVersion>> Replica::lease(
    std::string_view table, std::optional<std::uint64_t> number) const {
  const std::shared_lock lock(mutex_);
  const auto current = served_.find(table);
  if (current == served_.end()) {
    return table_not_found(table);
  }
  if (!number) {
    return current->second->lease;
  }
  for (const auto& [id, held] : versions_) {
    if (held.state->version.number == *number && held.state->version.table == table) {
      return held.lease;
    }
  }
  return fail(ErrorCode::conflict, "table {} does not keep a version {}; it is at version {}",
              quote(table), *number, current->second->state->version.number);
}

Result<std::shared_ptr<const LocalVersion>> Replica::lease(VersionId id) const {
  const std::shared_lock lock(mutex_);
  const auto found = versions_.find(id);
  if (found == versions_.end()) {
    return fail(ErrorCode::unavailable, "it does not hold this version of the table");
  }
  return found->second.lease;
}

std::shared_ptr<LocalVersion> Replica::find(VersionId id) const {
  const std::shared_lock lock(mutex_);
  const auto found = versions_.find(id);
  return found == versions_.end() ? nullptr : found->second.state;
}

std::shared_ptr<LocalVersion> Replica::served(std::string_view table) const {
  const std::shared_lock lock(mutex_);
  const auto found = served_.find(table);
  return found == served_.end() ? nullptr : found->second->state;
}

std::vector<std::shared_ptr<LocalVersion>> Replica::versions() const {
  const std::shared_lock lock(mutex_);
  return versions_ | std::views::values | std::views::transform(&Held::state) |
         std::ranges::to<std::vector>();
}

std::vector<std::shared_ptr<LocalVersion>> Replica::versions_of(std::string_view table) const {
  auto all = versions();
  std::erase_if(all, [&](const auto& local) { return local->version.table != table; });
  return all;
}

std::vector<std::string> Replica::served_tables() const {
  const std::shared_lock lock(mutex_);
  return served_ | std::views::keys | std::ranges::to<std::vector>();
}

Result<std::shared_ptr<LocalVersion>> Replica::add_version(const Version& version) {
  auto existing = find(version.id);
  // What a version has learned only grows, so less comes from an older view of the catalog.
  const auto learned = [](const TableOptions& options) {
    return options.embeddings.size() + options.key_attributes.size();
  };
  if (existing && learned(*existing->options()) >= learned(version.options)) {
    return existing;
  }
  IndexBatch batch;
  batch.put(index_key(IndexKind::version, version.id), encode_version(version));
  COBBLE_TRY(index_->write(batch));
  if (existing) {
    existing->set_options(version.options);
    return existing;
  }
  const std::lock_guard lock(mutex_);
  return versions_.try_emplace(version.id, version).first->second.state;
}

Result<void> Replica::serve(const Version& version) {
  {
    const std::lock_guard lock(mutex_);
    const auto held = versions_.find(version.id);
    if (held == versions_.end() ||
        std::exchange(served_[version.table], &held->second) == &held->second) {
      return {};
    }
  }
  std::string id;
  put_fixed(id, static_cast<std::uint64_t>(version.id));
  IndexBatch batch;
  batch.put(index_key(IndexKind::table, version.table), id);
  return index_->write(batch);
}

Result<void> Replica::remove_version(VersionId id) {
  std::unique_lock lock(mutex_);
  auto removed = versions_.extract(id);
  if (removed.empty()) {
    return {};
  }
  Held& held = removed.mapped();
  const bool was_served =
      std::erase_if(served_, [&](const auto& entry) { return entry.second == &held; }) > 0;
  lock.unlock();
  held.lease.reset();
  held.leases_ended.wait();
  for (LocalPartition& partition : held.state->partitions) {
    partition.set_ready(false);
  }
  cache_->invalidate_version(id);

  // The files go first, against the usual order, because that works on a full disk too. The
  // catalog no longer has the version, so index entries that outlive a crash are never served.
  for (const LocalPartition& partition : held.state->partitions) {
    for (const auto& [file, description] : partition.files()) {
      COBBLE_TRY(files_.remove(file));
    }
  }
  IndexBatch batch;
  for (const IndexKind kind :
       {IndexKind::record, IndexKind::file, IndexKind::position, IndexKind::version}) {
    batch.remove_prefix(index_key(kind, id));
  }
  if (was_served) {
    batch.remove(index_key(IndexKind::table, held.state->version.table));
  }
  COBBLE_TRY(index_->write(batch));
  return index_->reclaim(index_key(IndexKind::record, id));
}

Result<void> Replica::clear(LocalVersion& version, std::uint32_t partition,
                            std::span<const ListedFile> kept) {
  LocalPartition& local = version.partitions[partition];
  local.set_ready(false);
  FileMap files = local.files();
  if (files.empty() && !local.position()) {
    return {};
  }
  const PartitionId id{version.version.id, partition};
  cache_->invalidate_partition(id, version.version.options.partitions);
  IndexBatch batch;
  for (const IndexKind kind : {IndexKind::position, IndexKind::record, IndexKind::file}) {
    batch.remove_prefix(index_key(kind, id));
  }
  COBBLE_TRY(index_->write(batch));
  const auto all = files | std::views::keys | std::ranges::to<std::vector>();
  local.set_position(std::nullopt);
  local.change_files({}, all);

  COBBLE_TRY(index_->sync());
  for (const ListedFile& file : kept) {
    files.erase(file.id);
  }
  for (const auto& [file, description] : files) {
    COBBLE_TRY(files_.remove(file));
  }
  return {};
}

Result<void> Replica::remove_unlisted_files() {
  std::set<FileId> listed;
  for (const auto& version : versions()) {
    for (const LocalPartition& partition : version->partitions) {
      partition.each_file([&](FileId id, const LocalFile&) { listed.insert(id); });
    }
  }
  COBBLE_TRY(index_->sync());
  return files_.remove_all_but(listed);
}

}  // namespace cobble

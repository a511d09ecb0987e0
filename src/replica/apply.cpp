#include "replica/apply.hpp"

#include "base/errors.hpp"
#include "batch/batch_file.hpp"
#include "replica/small_values.hpp"
#include "types/accumulation.hpp"

#include <algorithm>

namespace cobble {
namespace {

constexpr std::size_t entries_per_write = 256;

using Entries = SmallValues::Entries;

class Application {
 public:
  Application(Replica& replica, LocalVersion& version, std::uint32_t partition,
              const Change& change)
      : replica_(replica),
        local_(version.partitions[partition]),
        id_{version.version.id, partition},
        change_(change),
        inputs_(change.removed.begin(), change.removed.end()),
        accumulates_(accumulation_of(version.version.options) != nullptr) {
    if (change.refresh) {
      inputs_.insert(change.added->id);
    }
  }

  Result<void> add_file(Pacer& pacer) {
    const ListedFile& added = *change_.added;
    COBBLE_ASSIGN(
        file_, BatchFile::open(replica_.files().file_system(), replica_.files().path_of(added.id)));
    const BatchFile& file = file_;
    COBBLE_TRY(check_identity(file.summary(), added.summary, file.file().path()));
    if (accumulates_) {
      stamp_ = stamp_of(added.id, added.rank);
      COBBLE_TRY(is_compaction() ? Result<void>() : apply_deletes(pacer));
    }
    LocalFile& record = changed_[added.id] =
        local_.file(added.id).value_or(LocalFile{added, added.rank});
    record.delete_bytes = 0;
    for (const DirectoryEntry& entry : file.entries()) {
      record.delete_bytes += entry.value ? 0 : entry.file_bytes();
    }
    for (const auto& group : SmallValues::group(file)) {
      COBBLE_TRY(small_values_.load(file, group));
      for (Entries rest = group; !rest.empty();) {
        if (!touched_.empty()) {
          COBBLE_TRY(write({}));
          COBBLE_TRY(pacer.pause());
        }
        const Entries slice = rest.first(std::min(entries_per_write, rest.size()));
        COBBLE_TRY(add_entries(slice));
        rest = rest.subspan(slice.size());
      }
    }
    return {};
  }

  /// Where records accumulate, a compaction's output has other keys than its inputs. Until these
  /// are gone, a read meets some things twice.
  Result<void> remove_inputs(Pacer& pacer) {
    for (const FileId id : accumulates_ ? change_.removed : std::vector<FileId>()) {
      const auto input = local_.file(id);
      if (!input || input->live_records == 0) {
        continue;
      }
      COBBLE_ASSIGN(const auto keys, keys_of(id, stamp_of(id, input->rank)));
      for (std::size_t at = 0; at < keys.size(); ++at) {
        batch_->remove(keys[at]);
        if ((at + 1) % (4 * entries_per_write) == 0) {
          COBBLE_TRY(write({}));
          COBBLE_TRY(pacer.pause());
        }
      }
    }
    return {};
  }

  Result<void> finish() {
    if (change_.position) {
      batch_->put(index_key(IndexKind::position, id_), encode_position(*change_.position));
    }
    COBBLE_TRY(write(change_.removed));
    if (change_.position) {
      local_.set_position(change_.position);
    }
    if (is_compaction()) {
      COBBLE_TRY(replica_.index().sync());  // Or a crash could bring back entries that name them.
      for (const FileId input : change_.removed) {
        COBBLE_TRY(replica_.files().remove(input));
      }
    }
    return {};
  }

 private:
  [[nodiscard]] bool is_compaction() const { return !inputs_.empty(); }

  Result<std::vector<std::string>> keys_of(FileId id, const std::string& stamp) {
    std::vector<std::string> keys;
    const std::string partition = index_key(IndexKind::record, id_);
    if (const auto file =
            BatchFile::open(replica_.files().file_system(), replica_.files().path_of(id))) {
      for (const DirectoryEntry& entry : file->entries()) {
        keys.push_back(std::string(partition).append(entry.key).append(stamp));
      }
      return keys;
    }
    // This copy is damaged, which the compaction is about to mend.
    COBBLE_TRY(replica_.index().scan(partition, {}, [&](std::string_view key, std::string_view) {
      if (key.ends_with(stamp)) {
        keys.push_back(std::string(partition).append(key));
      }
      return true;
    }));
    return keys;
  }

  /// Each removes the records whose keys begin with its own, all at once.
  Result<void> apply_deletes(Pacer& pacer) {
    for (const DirectoryEntry& entry : file_.entries()) {
      if (entry.value) {
        continue;
      }
      const std::string prefix = index_key(IndexKind::record, id_, entry.key);
      std::size_t count = 0;
      COBBLE_TRY(replica_.index().scan(
          prefix, {}, [&](std::string_view rest, std::string_view record) -> Result<bool> {
            const std::string key = std::string(entry.key).append(rest);
            COBBLE_ASSIGN(const Location old, decode_location(record));
            discount(std::string_view(key).substr(0, key.size() - stamp_bytes), old);
            if (++count <=
                entries_per_write) {  // RocksDB reads more slowly past each removed range.
              batch_->remove(std::string(prefix).append(rest));
            }
            return true;
          }));
      if (count > entries_per_write) {
        batch_->remove_prefix(prefix);
      }
      COBBLE_TRY(count > 0 ? write({}) : Result<void>());
      COBBLE_TRY(count > entries_per_write ? pacer.pause() : Result<void>());
    }
    return {};
  }

  void discount(std::string_view key, const Location& old) {
    LocalFile& file = changed_file(old.file);
    file.live_records -= 1;
    file.live_bytes -= DirectoryEntry{key, old.value}.file_bytes();
  }

  Result<void> add_entries(Entries entries) {
    std::vector<std::string> keys;
    keys.reserve(entries.size());
    for (const DirectoryEntry* const entry : entries) {
      keys.push_back(index_key(IndexKind::record, id_, entry->key).append(stamp_));
    }
    if (was_empty_) {
      for (std::size_t at = 0; at < keys.size(); ++at) {
        COBBLE_TRY(add_entry(*entries[at], keys[at], std::nullopt));
      }
      return {};
    }
    Result<void> outcome;
    replica_.index().get(keys, Waiting::allowed, [&](std::size_t at, const Index::Lookup& old) {
      if (outcome) {
        outcome = old ? add_entry(*entries[at], keys[at], *old) : old.error();
      }
    });
    return outcome;
  }

  Result<void> add_entry(const DirectoryEntry& entry, std::string_view key,
                         std::optional<std::string_view> old_record) {
    std::optional<Location> old;
    if (old_record) {
      COBBLE_ASSIGN(old, decode_location(*old_record));
    }
    const bool only_repoints = accumulates_ ? change_.refresh : is_compaction();
    if (only_repoints && !(entry.value && old && inputs_.contains(old->file))) {
      return {};
    }
    if (old) {
      discount(entry.key, *old);
    }
    if (entry.value) {
      LocalFile& file = changed_file(change_.added->id);
      file.live_records += 1;
      file.live_bytes += entry.file_bytes();
      encoded_.clear();
      encode_location(encoded_, {change_.added->id, *entry.value, small_values_.of(entry)});
      batch_->put(key, encoded_);
    } else if (old) {
      batch_->remove(key);
    }
    touched_.emplace_back(entry.key);
    return {};
  }

  LocalFile& changed_file(FileId id) {
    const auto found = changed_.find(id);
    return found != changed_.end() ? found->second
                                   : changed_[id] = local_.file(id).value_or(LocalFile{});
  }

  Result<void> write(const std::vector<FileId>& removed) {
    for (const auto& [id, file] : changed_) {
      batch_->put(index_key(id_, id), encode_local_file(file));
    }
    for (const FileId id : removed) {
      batch_->remove(index_key(id_, id));
    }
    COBBLE_TRY(replica_.index().write(*batch_));
    if (!is_compaction()) {  // A compaction moves values, but changes none.
      std::string stamped;
      for (const std::string_view key : touched_) {
        replica_.cache()->invalidate(
            id_.version, accumulates_ ? std::string_view(stamped.assign(key).append(stamp_)) : key);
      }
    }
    local_.change_files(changed_, removed);
    batch_.emplace();
    changed_.clear();
    touched_.clear();
    return {};
  }

  Replica& replica_;
  LocalPartition& local_;
  PartitionId id_;
  const Change& change_;
  std::set<FileId> inputs_;
  bool accumulates_;
  // Every record names a file, so a first load has none to replace.
  bool was_empty_ = local_.totals().files == 0;
  std::string stamp_;

  BatchFile file_;
  SmallValues small_values_;
  std::string encoded_;

  // The next index write.
  std::optional<IndexBatch> batch_{std::in_place};
  FileMap changed_;
  std::vector<std::string_view> touched_;
};

}  // namespace

Result<void> apply_change(Replica& replica, LocalVersion& version, std::uint32_t partition,
                          const Change& change, Pacer& pacer) {
  Application application(replica, version, partition, change);
  if (change.added) {
    COBBLE_TRY(application.add_file(pacer));
  }
  COBBLE_TRY(application.remove_inputs(pacer));
  return application.finish();
}

}  // namespace cobble

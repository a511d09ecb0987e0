#include "formats/batches_format.hpp"

#include "base/errors.hpp"
#include "base/task_group.hpp"
#include "batch/checked_copy.hpp"
#include "formats/built_file_stream.hpp"
#include "formats/passage_line.hpp"
#include "formats/republisher.hpp"
#include "log/duplicate_finder.hpp"
#include "types/options_json.hpp"
#include "types/table_rules.hpp"

#include <algorithm>

namespace cobble {
namespace {

/// While one waits for its sync, the others read, check and write.
constexpr unsigned files_at_a_time = 4;

Result<void> check_options(const ImportOptions& options, const TableOptions& built) {
  if (options.key || options.value || options.sort_key || options.plain ||
      reads_passages(options) || options.time || options.event_id) {
    return fail(ErrorCode::invalid_argument,
                "built files already have their keys and values; options that say how to read "
                "records, such as --key, are for `cobble build`");
  }
  const TableOptions asked = options_for_new_table({.type = options.type,
                                                    .partitions = options.partitions,
                                                    .compression = options.compression,
                                                    .hash_keys = options.hash_keys,
                                                    .vector_type = options.vector_type},
                                                   built);
  if (asked != built) {
    return fail(ErrorCode::conflict, "the files were built for the table settings {}, not {}",
                options_to_json(built), options_to_json(asked));
  }
  return {};
}

class BuildImporter {
 public:
  BuildImporter(std::span<const BuiltShard> shards, const ImportOptions& options,
                const ImportTarget& target, std::stop_source stop, ImportReport& report)
      : options_(options),
        target_(target),
        stop_(std::move(stop)),
        settings_(shards.front().manifest.settings),
        report_(report) {
    for (const BuiltShard& shard : shards) {
      report_.records += shard.manifest.records;
      only_changes_ = only_changes_ || shard.manifest.only_changes != 0;
      from_passages_ = from_passages_ || shard.manifest.from_passages != 0;
      for (std::size_t index = 0; index < shard.manifest.files.size(); ++index) {
        const BuiltFile& listed = shard.manifest.files[index];
        files_.push_back(
            {shard,
             listed,
             {.location = shard.directory + built_file_name(index), .size = listed.bytes}});
        total_bytes_ += listed.bytes;
        settings_ = shard.manifest.settings;
      }
    }
    if (shards.size() > 1 && (options.on_duplicate == OnDuplicate::error || from_passages_)) {
      duplicates_.emplace(target.scratch);
    }
  }

  Result<void> run() {
    COBBLE_TRY(begin());
    // Republishing must see the files in their order.
    TaskGroup copying("cobble-import", republisher_ ? 1 : files_at_a_time);
    const Result<void> copied = copying.for_each(
        files_.size(), [this](std::size_t number) { return noting_failure(copy(number)); });
    COBBLE_TRY(first_failure_ ? copied : first_failure_);
    COBBLE_TRY(republisher_ ? republisher_->finish() : Result<void>());
    return duplicates_ ? duplicates_->check(from_passages_ ? page_in_two_shards : key_in_two_shards)
                       : Result<void>();
  }

 private:
  struct File {
    const BuiltShard& shard;
    const BuiltFile& listed;
    StoredFile stored;
  };

  Result<void> begin() {
    COBBLE_TRY(check_options(options_, settings_));
    if (files_.empty() && options_.replace) {
      return nothing_to_replace_with();
    }
    if (only_changes_ && options_.replace) {
      return only_changes_to_replace_with();
    }
    const std::string context =
        "the files were built for the table settings " + options_to_json(settings_);
    auto plan = target_.begin({.requirements = {.type = settings_.type,
                                                .partitions = settings_.partitions,
                                                .compression = settings_.compression,
                                                .hash_keys = settings_.hash_keys,
                                                .vector_type = settings_.vector_type,
                                                .key_attributes = settings_.key_attributes},
                               .replace = options_.replace});
    if (!plan) {
      return plan.error().code == ErrorCode::conflict ? plan.error().within(context) : plan.error();
    }
    settings_.embeddings = plan->options.embeddings;  // The table checks each file against them.
    settings_.replication = plan->options.replication;
    settings_.key_attributes = plan->options.key_attributes;
    if (plan->options != settings_) {
      return fail(ErrorCode::conflict, "{}: the table has {}", context,
                  options_to_json(plan->options));
    }
    std::erase(plan->layouts, settings_.partitions);
    if (!plan->layouts.empty()) {
      republisher_.emplace(target_.scratch, *plan, target_.take_file);
    }
    return {};
  }

  /// The others are stopped, and must not report that as the cause.
  Result<void> noting_failure(Result<void> outcome) {
    const std::lock_guard lock(mutex_);
    if (!outcome && first_failure_) {
      first_failure_ = outcome;
      stop_.request_stop();
    }
    return outcome;
  }

  Result<void> copy(std::size_t number) {
    const StoredFile& file = files_[number].stored;
    for (unsigned attempts = 1;; ++attempts) {
      Result<void> copied = copy_once(number);
      // A server calls a damaged file an invalid value.
      if (copied || (copied.error().code != ErrorCode::corrupt &&
                     copied.error().code != ErrorCode::invalid_value)) {
        return copied;
      }
      if (!is_url(file.location) || attempts == damaged_download_attempts) {
        return copied.error().within(file.label());
      }
    }
  }

  Result<void> copy_once(std::size_t number) {
    const File& file = files_[number];
    COBBLE_ASSIGN(auto source, file.shard.storage->open(file.stored));
    BuiltFileStream stream(std::move(source), file.listed, settings_.partitions);
    COBBLE_TRY(republisher_ ? copy_and_republish(stream)
                            : target_.take_stream(number, file.listed.bytes, stream));
    RecordRun keys;
    if (duplicates_) {
      COBBLE_ASSIGN(keys, keys_by_shard(stream, file.shard.manifest.shard.index));
    }
    const std::lock_guard lock(mutex_);
    COBBLE_TRY(duplicates_ ? duplicates_->add(stream.summary().partition, keys) : Result<void>());
    report_.bytes_read += file.listed.bytes;
    records_copied_ += stream.summary().records;
    if (options_.on_progress) {
      options_.on_progress({records_copied_, report_.bytes_read, total_bytes_});
    }
    return {};
  }

  Result<void> copy_and_republish(PieceStream& stream) {
    CheckedCopy copy(target_.scratch);
    COBBLE_TRY(stream.for_each([&](std::string_view piece) { return copy.append(piece); }));
    COBBLE_ASSIGN(ScratchPath local, copy.finish());
    COBBLE_TRY(republisher_->add(local.path()));
    return target_.take_file(std::move(local));
  }

  /// With its shard in place of each value, a key "disagrees" exactly if two shards have it.
  static Result<RecordRun> keys_by_shard(const BuiltFileStream& stream, std::uint32_t shard) {
    COBBLE_ASSIGN(const auto entries, stream.directory());
    RecordRun keys;
    keys.entries.reserve(entries.size());
    for (const DirectoryEntry& entry : entries) {
      keys.add(entry.key, StoredValue{.checksum = shard}, "", {.source = shard});
    }
    return keys;
  }

  static Error page_in_two_shards(std::string_view key, Origin one, Origin other) {
    return fail(ErrorCode::duplicate_key,
                "page {} has passages in two shards, {} and {}; give all of a page's passages to "
                "one worker",
                quote(key), std::min(one.source, other.source), std::max(one.source, other.source));
  }

  static Error key_in_two_shards(std::string_view key, Origin one, Origin other) {
    return fail(ErrorCode::duplicate_key,
                "key {} is in two shards, {} and {}; give each worker its own records, or the same "
                "sources and --split, or use --on-duplicate last to keep the later shard's",
                quote(key), std::min(one.source, other.source), std::max(one.source, other.source));
  }

  const ImportOptions& options_;
  const ImportTarget& target_;
  std::stop_source stop_;
  TableOptions settings_;
  std::vector<File> files_;
  std::uint64_t total_bytes_ = 0;
  bool only_changes_ = false;
  bool from_passages_ = false;
  std::optional<Republisher> republisher_;

  std::mutex mutex_;  // Guards all below while files are being copied.
  std::optional<DuplicateFinder> duplicates_;
  ImportReport& report_;
  std::uint64_t records_copied_ = 0;
  Result<void> first_failure_;
};

}  // namespace

Result<void> import_built_shards(std::span<const BuiltShard> shards, const ImportOptions& options,
                                 const ImportTarget& target, std::stop_source stop,
                                 ImportReport& report) {
  return BuildImporter(shards, options, target, std::move(stop), report).run();
}

}  // namespace cobble

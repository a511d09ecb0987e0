#include "log/rewrite.hpp"

#include "base/errors.hpp"
#include "batch/batch_file.hpp"
#include "batch/batch_writer.hpp"
#include "batch/codec.hpp"
#include "types/accumulation.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <ranges>

namespace cobble {
namespace {

constexpr std::size_t keys_per_lookup = 256;

class Rewriter {
 public:
  Rewriter(const Parts& parts, const Rewrite& job)
      : parts_(parts),
        job_(job),
        writer_(parts.scratch, job.partition.number, job.inputs.front().summary.partitions) {}

  Result<std::optional<ScratchPath>> run() {
    COBBLE_TRY(accumulation_ != nullptr ? merge_inputs() : copy_inputs());

    COBBLE_TRY(add_needed_deletes());
    COBBLE_TRY(flush());
    if (writer_.records().entries.empty()) {
      return std::optional<ScratchPath>();
    }
    COBBLE_TRY(writer_.sort());
    COBBLE_ASSIGN(ScratchPath output, writer_.finish());
    return std::optional(std::move(output));
  }

 private:
  /// Is told where the index now has each of a file's keys.
  using Judge = std::function<Result<void>(const DirectoryEntry&, const std::optional<Location>&)>;

  template <typename T>
  Result<T> noting_damage(FileId id, Result<T> outcome) const {
    if (!outcome && (outcome.error().code == ErrorCode::corrupt ||
                     outcome.error().code == ErrorCode::not_found)) {
      job_.on_damage(id, outcome.error());
    }
    return outcome;
  }

  Result<BatchFile> open(FileId id) const {
    LocalFiles& files = parts_.replica.files();
    return noting_damage(id, BatchFile::open(files.file_system(), files.path_of(id)));
  }

  Result<void> look_up(const BatchFile& file, std::string_view stamp, const Judge& judge) {
    for (std::span rest = file.entries(); !rest.empty();) {
      const auto slice = rest.first(std::min(keys_per_lookup, rest.size()));
      rest = rest.subspan(slice.size());
      std::vector<std::string> keys;
      for (const DirectoryEntry& entry : slice) {
        keys.push_back(index_key(IndexKind::record, job_.partition, entry.key).append(stamp));
      }
      const auto take = [&](const DirectoryEntry& entry,
                            const Index::Lookup& found) -> Result<void> {
        COBBLE_TRY(found);
        std::optional<Location> location;
        if (*found) {
          COBBLE_ASSIGN(location, decode_location(**found));
        } else if (!entry.value) {
          deletes_.emplace(entry.key, !job_.older);
        }
        return judge(entry, location);
      };
      Result<void> outcome;
      parts_.replica.index().get(keys, Waiting::allowed,
                                 [&](std::size_t at, const Index::Lookup& found) {
                                   outcome = outcome ? take(slice[at], found) : outcome;
                                 });
      COBBLE_TRY(outcome);
      COBBLE_TRY(rest.empty() ? flush_if_full() : flush());
    }
    return {};
  }

  Result<void> copy_inputs() {
    for (const ListedFile& input : job_.inputs) {
      COBBLE_ASSIGN(const BatchFile file, open(input.id));
      COBBLE_TRY(noting_damage(input.id, copy_live(input.id, file)));
    }
    return {};
  }

  Result<void> copy_live(FileId id, const BatchFile& file) {
    std::vector<const DirectoryEntry*> large;
    COBBLE_TRY(look_up(
        file, {},
        [&](const DirectoryEntry& entry, const std::optional<Location>& location) -> Result<void> {
          if (!location || location->file != id || !entry.value) {
            return {};
          }
          if (!entry.value->is_small()) {
            large.push_back(&entry);
          } else if (const auto intact = check_stored(*entry.value, location->small); intact) {
            run_.add(entry.key, entry.value, location->small);
          } else {
            return intact.error().within("key " + quote(entry.key));
          }
          return {};
        }));
    std::ranges::sort(large, {}, [](const DirectoryEntry* entry) { return entry->value->offset; });
    for (const DirectoryEntry* const entry : large) {
      COBBLE_ASSIGN(const std::string stored, file.read_stored(*entry));
      run_.add(entry->key, entry->value, stored);
      COBBLE_TRY(flush_if_full());
    }
    return {};
  }

  Result<void> merge_inputs() {
    struct Live {
      std::string stamped;
      FileId id;
      const BatchFile* file;
      const DirectoryEntry* entry;
    };
    std::deque<BatchFile> files;
    std::vector<Live> live;
    for (const ListedFile& input : job_.inputs) {
      COBBLE_ASSIGN(files.emplace_back(), open(input.id));
      const std::string stamp = stamp_of(input.id, input.rank);
      COBBLE_TRY(look_up(files.back(), stamp,
                         [&](const DirectoryEntry& entry, const std::optional<Location>& location) {
                           if (location && entry.value) {
                             live.push_back({std::string(entry.key).append(stamp), input.id,
                                             &files.back(), &entry});
                           }
                           return Result<void>();
                         }));
    }
    std::ranges::sort(live, {}, &Live::stamped);
    auto keys = live | std::views::transform(&Live::stamped) | std::views::as_rvalue |
                std::ranges::to<std::vector>();
    const auto load = [&](std::size_t index) -> Result<std::string> {
      const Live& record = live[index];
      COBBLE_ASSIGN(const std::string stored,
                    noting_damage(record.id, record.file->read_stored(*record.entry)));
      std::string plain(record.entry->value->plain_size, '\0');
      COBBLE_TRY(decode_value(*record.entry->value, stored, plain));
      return plain;
    };
    std::string compressed;
    const auto emit = [&](std::string_view key, std::string_view value) {
      const EncodedValue encoded = encode_value(value, job_.table.compression, compressed);
      run_.add(key, encoded.description, encoded.stored);
      return flush_if_full();
    };
    return accumulation_->merge({keys, load, emit, job_.table, parts_.catalog.clock().now()});
  }

  /// Whether a delete of `key` hides a put in `file`.
  [[nodiscard]] bool hides(std::string_view key, const BatchFile& file) const {
    const auto& entries = file.entries();
    for (auto at = std::ranges::lower_bound(entries, key, {}, &DirectoryEntry::key);
         at != entries.end() &&
         (accumulation_ != nullptr ? at->key.starts_with(key) : at->key == key);
         ++at) {
      if (at->value) {
        return true;
      }
    }
    return false;
  }

  Result<void> add_needed_deletes() {
    for (const FileId id : job_.older.value_or(std::vector<FileId>())) {
      COBBLE_ASSIGN(const BatchFile file, open(id));
      for (auto& [key, needed] : deletes_) {
        needed = needed || hides(key, file);
      }
      COBBLE_TRY(parts_.pacer.pause());
    }
    for (const auto& [key, needed] : deletes_) {
      if (needed) {
        run_.add(key, std::nullopt, {});
      }
    }
    return {};
  }

  Result<void> flush_if_full() {
    return run_.values.size() >= 256 * kibibyte ? flush() : Result<void>();
  }

  Result<void> flush() {
    if (!run_.entries.empty()) {
      COBBLE_TRY(writer_.append(run_));
      run_.clear();
    }
    return parts_.pacer.pause();
  }

  const Parts& parts_;
  const Rewrite& job_;
  const Accumulation* accumulation_ = accumulation_of(job_.table);
  BatchWriter writer_;

  RecordRun run_;
  std::map<std::string, bool, std::less<>> deletes_;  // Of keys now absent; true if still needed.
};

}  // namespace

Result<std::optional<ScratchPath>> rewrite(const Parts& parts, const Rewrite& job) {
  return Rewriter(parts, job).run();
}

}  // namespace cobble

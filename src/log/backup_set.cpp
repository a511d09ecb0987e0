#include "log/backup_set.hpp"

#include "base/errors.hpp"
#include "batch/checked_copy.hpp"

#include <charconv>
#include <set>

namespace cobble {
namespace {

// A folder of our own, so that pruning meets nobody else's files. It is flat, so that the sync
// which makes a manifest durable also covers files left by an attempt that was killed.
constexpr std::string_view own_folder = "cobble-backups/";
constexpr std::size_t max_manifest_bytes = 256 * mebibyte;

std::string path_of(std::string_view name) { return std::string(own_folder).append(name); }

std::string manifest_name(std::uint64_t number, std::uint64_t checksum) {
  return fmt::format("{:08}-{:016x}.json", number, checksum);
}

}  // namespace

Result<BackupSet> BackupSet::open(std::string_view location, FileSystem& files,
                                  std::stop_token stop) {
  BackupSet set;
  COBBLE_ASSIGN(set.folder_, open_folder(location, files, std::move(stop)));
  COBBLE_TRY(set.list());
  return set;
}

Result<void> BackupSet::list() {
  manifests_.clear();
  file_sizes_.clear();
  return folder_->list(
      own_folder, [this](std::string_view path, std::uint64_t size) -> Result<void> {
        const std::string_view name = path.substr(own_folder.size());
        std::uint64_t number = 0;
        std::uint64_t sum = 0;
        const char* const dash = std::from_chars(name.begin(), name.end(), number).ptr;
        std::from_chars(std::min(dash + 1, name.end()), name.end(), sum, 16);
        if (name == manifest_name(number, sum)) {
          manifests_[number] = {std::string(name), sum};
        } else if (name.ends_with(".batch") || name.ends_with(partial_suffix)) {
          file_sizes_.emplace(name, size);
        }
        return {};
      });
}

Error BackupSet::naming(std::string_view name, const Error& error) const {
  return error.within(fmt::format("{}/{}", folder_->location(), path_of(name)));
}

Result<BackupSet::Backup> BackupSet::read(std::optional<std::uint64_t> number) const {
  if (manifests_.empty()) {
    return fail(ErrorCode::not_found, "there is no finished backup in {}", folder_->location());
  }
  const auto found = manifests_.find(number.value_or(manifests_.rbegin()->first));
  if (found == manifests_.end()) {
    return fail(ErrorCode::not_found,
                "there is no backup {} in {}; the oldest is {} and the newest {}", *number,
                folder_->location(), manifests_.begin()->first, manifests_.rbegin()->first);
  }
  const Manifest& manifest = found->second;
  COBBLE_ASSIGN(const std::string text,
                folder_->read_string(path_of(manifest.name), max_manifest_bytes));
  auto snapshot = checksum(text) == manifest.checksum
                      ? snapshot_from_json(text)
                      : fail(ErrorCode::corrupt, "the manifest is damaged: its checksum differs");
  if (!snapshot) {
    return naming(manifest.name, snapshot.error());
  }
  return Backup{found->first, std::move(*snapshot)};
}

Result<std::uint64_t> BackupSet::add(const Snapshot& snapshot) {
  COBBLE_TRY(list());
  for (const BatchObject& file : snapshot.objects()) {
    if (!holds(file)) {
      return naming(file.object,
                    fail(ErrorCode::conflict,
                         "the file went missing; run one backup to this place at a time"));
    }
  }
  const std::uint64_t number = manifests_.empty() ? 1 : manifests_.rbegin()->first + 1;
  const std::string text = snapshot_to_json(snapshot);
  const Manifest manifest{manifest_name(number, checksum(text)), checksum(text)};
  COBBLE_TRY(folder_->put_string(path_of(manifest.name), text));
  manifests_[number] = manifest;
  return number;
}

Result<void> BackupSet::keep_newest(std::size_t count) {
  std::set<std::string, std::less<>> needed;
  auto kept = manifests_.end();
  for (; kept != manifests_.begin() && count > 0; --count) {
    COBBLE_ASSIGN(const Backup backup, read((--kept)->first));
    for (BatchObject& file : backup.snapshot.objects()) {
      needed.insert(std::move(file.object));
    }
  }
  for (auto old = manifests_.begin(); old != kept; ++old) {
    COBBLE_TRY(folder_->remove(path_of(old->second.name)));
  }
  for (const auto& [name, size] : file_sizes_) {
    if (!needed.contains(name)) {
      COBBLE_TRY(folder_->remove(path_of(name)));
    }
  }
  return list();
}

bool BackupSet::holds(const BatchObject& file) const {
  const auto found = file_sizes_.find(file.object);
  return found != file_sizes_.end() && found->second == file.summary.file_bytes;
}

Result<void> BackupSet::put(const BatchObject& file, ScratchPath copy) {
  return folder_->move_in(path_of(file.object), std::move(copy));
}

Result<void> BackupSet::each_piece(
    const BatchObject& file, const std::function<Result<void>(std::string_view)>& take) const {
  if (!holds(file)) {
    return naming(file.object, fail(ErrorCode::corrupt, "the file is missing or cut short"));
  }
  COBBLE_ASSIGN(const auto stream, folder_->open(path_of(file.object)));
  return stream->for_each(take);
}

Result<void> BackupSet::check(const BatchObject& file) const {
  StreamCheck whole;
  COBBLE_TRY(each_piece(file, [&](std::string_view piece) -> Result<void> {
    whole.add(piece);
    return {};
  }));
  return whole.finish();
}

Result<ScratchPath> BackupSet::get(const BatchObject& file, const ScratchSpace& scratch) const {
  CheckedCopy copy(scratch);
  COBBLE_TRY(each_piece(file, [&](std::string_view piece) { return copy.append(piece); }));
  Result<ScratchPath> path = copy.finish();
  const Result<void> right =
      path ? check_identity(scratch.files, path->path(), file) : path.error();
  if (!right) {
    return naming(file.object, right.error());
  }
  return path;
}

Result<void> check_identity(FileSystem& files, const Path& copy, const BatchObject& described) {
  COBBLE_ASSIGN(const BatchSummary summary, read_summary(files, copy));
  return check_identity(summary, described.summary, copy);
}

}  // namespace cobble

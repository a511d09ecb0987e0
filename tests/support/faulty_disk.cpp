#include "support/faulty_disk.hpp"

#include <sys/stat.h>

#include <random>

namespace cobble::test {
namespace {

namespace fs = std::filesystem;

ino_t inode_of(const Path& path) {
  struct stat status{};
  ::stat(path.c_str(), &status);
  return status.st_ino;
}

}  // namespace

class FaultyDisk::File final : public WritableFile {
 public:
  File(FaultyDisk& disk, Path path, std::unique_ptr<WritableFile> real)
      : disk_(disk), path_(std::move(path)), inode_(inode_of(path_)), real_(std::move(real)) {}

  Result<void> append(std::string_view bytes) override {
    Result<void> allowed = disk_.operate();
    COBBLE_TRY(real_->append(allowed ? bytes : bytes.substr(0, bytes.size() / 2)));
    return allowed;
  }
  void start_writeback() override {}
  Result<void> sync() override { return disk_.sync_file(path_, inode_); }

 private:
  FaultyDisk& disk_;
  Path path_;
  ino_t inode_;
  std::unique_ptr<WritableFile> real_;
};

FaultyDisk::FaultyDisk(Path attic) : attic_(std::move(attic)) { fs::create_directories(attic_); }

Result<void> FaultyDisk::operate() {
  const std::size_t number = operations_++;
  if (number == fail_once_at || (lose_power_at && number >= *lose_power_at)) {
    return Error{ErrorCode::io, "the disk failed"};
  }
  return {};
}

Path FaultyDisk::keep(const Path& path) {
  Path kept = attic_ / std::to_string(inode_of(path));
  if (!fs::exists(kept)) {
    fs::create_hard_link(path, kept);
  }
  return kept;
}

void FaultyDisk::before_change(const Path& path) {
  const std::lock_guard lock(mutex_);
  if (!durable_names_.contains(path) && !fs::is_directory(path)) {
    durable_names_[path] = fs::exists(path) ? std::optional(keep(path)) : std::nullopt;
  }
}

Result<void> FaultyDisk::sync_file(const Path& path, ino_t inode) {
  COBBLE_TRY(operate());
  const std::lock_guard lock(mutex_);
  if (synced_bytes_.contains(inode) && !(ignores_sync_of && ignores_sync_of(path))) {
    synced_bytes_[inode] = fs::file_size(attic_ / std::to_string(inode));
  }
  return {};
}

void FaultyDisk::drop_unsynced(std::uint64_t seed) {
  std::mt19937_64 random(seed);
  for (const auto& [inode, synced] : synced_bytes_) {
    const Path file = attic_ / std::to_string(inode);
    const std::uint64_t unsynced = fs::file_size(file) - synced;
    fs::resize_file(file, synced + (seed == 0 ? 0 : random() % (unsynced + 1)));
  }
  for (const auto& [path, earlier] : durable_names_) {
    if (seed == 0 || random() % 2 == 0) {
      fs::remove(path);
      if (earlier && fs::exists(path.parent_path())) {
        fs::create_hard_link(*earlier, path);
      }
    }
  }
}

Result<std::unique_ptr<WritableFile>> FaultyDisk::create(const Path& path) {
  COBBLE_TRY(operate());
  before_change(path);
  COBBLE_ASSIGN(auto file, real_.create(path));
  const std::lock_guard lock(mutex_);
  synced_bytes_[inode_of(keep(path))] = 0;
  return {std::make_unique<File>(*this, path, std::move(file))};
}

Result<std::unique_ptr<WritableFile>> FaultyDisk::open_to_append(const Path& path) {
  COBBLE_TRY(operate());
  COBBLE_ASSIGN(auto file, real_.open_to_append(path));
  return {std::make_unique<File>(*this, path, std::move(file))};
}

Result<std::unique_ptr<ReadableFile>> FaultyDisk::open(const Path& path, ReadMode mode) {
  if (on_open) {
    on_open(path);
  }
  COBBLE_TRY(operate());
  return real_.open(path, mode);
}

Result<void> FaultyDisk::link(const Path& existing, const Path& added) {
  COBBLE_TRY(operate());
  before_change(added);
  return real_.link(existing, added);
}

Result<void> FaultyDisk::rename(const Path& from, const Path& to) {
  COBBLE_TRY(operate());
  before_change(from);
  before_change(to);
  return real_.rename(from, to);
}

Result<void> FaultyDisk::remove(const Path& path) {
  COBBLE_TRY(operate());
  before_change(path);
  return real_.remove(path);
}

Result<void> FaultyDisk::create_directories(const Path& path) {
  COBBLE_TRY(operate());
  return real_.create_directories(path);
}

Result<void> FaultyDisk::sync_directory(const Path& path) {
  COBBLE_TRY(operate());
  const std::lock_guard lock(mutex_);
  if (!(ignores_sync_of && ignores_sync_of(path))) {
    std::erase_if(durable_names_,
                  [&](const auto& entry) { return entry.first.parent_path() == path; });
  }
  return {};
}

Result<std::vector<std::string>> FaultyDisk::list(const Path& directory) {
  COBBLE_TRY(operate());
  return real_.list(directory);
}

Result<std::uint64_t> FaultyDisk::free_bytes(const Path& directory) {
  const std::int64_t reported = free_space;
  return reported < 0 ? real_.free_bytes(directory) : static_cast<std::uint64_t>(reported);
}

}  // namespace cobble::test

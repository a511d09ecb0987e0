#include "replica/local_files.hpp"

#include <fmt/format.h>

#include <charconv>

namespace cobble {

Path LocalFiles::path_of(FileId id) const {
  return directory_ / fmt::format("{:016x}.batch", static_cast<std::uint64_t>(id));
}

LocalFiles::Handle LocalFiles::find_open(FileId id) {
  const std::lock_guard lock(mutex_);
  const auto found = open_.find(id);
  if (found == open_.end()) {
    return nullptr;
  }
  by_recency_.splice(by_recency_.end(), by_recency_, found->second);
  return found->second->second;
}

Result<LocalFiles::Handle> LocalFiles::open(FileId id) {
  Handle closed;  // Declared first, so that it closes outside the lock.
  std::unique_lock lock(mutex_);
  const std::uint64_t changes_before = changes_;
  lock.unlock();
  COBBLE_ASSIGN(Handle file, files_.open(path_of(id), ReadMode::direct));
  lock.lock();
  // If it was removed meanwhile, keeping it open would keep its disk space.
  if (changes_ == changes_before && !open_.contains(id)) {
    open_[id] = by_recency_.emplace(by_recency_.end(), id, file);
    if (open_.size() > max_open_) {
      closed = std::move(by_recency_.front().second);
      open_.erase(by_recency_.front().first);
      by_recency_.pop_front();
    }
  }
  return file;
}

void LocalFiles::forget(FileId id) {
  Handle closed;
  const std::lock_guard lock(mutex_);
  ++changes_;
  damaged_.erase(id);
  if (const auto found = open_.find(id); found != open_.end()) {
    closed = std::move(found->second->second);
    by_recency_.erase(found->second);
    open_.erase(found);
  }
}

Result<void> LocalFiles::install(FileId id, const Path& file) {
  COBBLE_TRY(files_.rename(file, path_of(id)));
  forget(id);
  return {};
}

Result<void> LocalFiles::remove(FileId id) {
  Result<void> removed = files_.remove(path_of(id));
  forget(id);
  return removed;
}

Result<void> LocalFiles::remove_all_but(const std::set<FileId>& kept) {
  COBBLE_ASSIGN(const auto names, files_.list(directory_));
  for (const std::string& name : names) {
    std::uint64_t number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number, 16);
    if (const FileId id{number}; path_of(id).filename() == name && !kept.contains(id)) {
      COBBLE_TRY(remove(id));
    }
  }
  return {};
}

void LocalFiles::report_damage(FileId id, const Error& error) {
  constexpr std::size_t most_notes = 1000;
  const std::lock_guard lock(mutex_);
  if (damaged_.size() < most_notes) {
    damaged_.emplace(id, error);
  }
}

std::map<FileId, Error> LocalFiles::damaged() {
  const std::lock_guard lock(mutex_);
  return damaged_;
}

}  // namespace cobble

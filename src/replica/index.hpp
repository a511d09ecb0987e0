// An ordered map on disk: all that Cobble asks of RocksDB.
#pragma once

#include <cobble/result.hpp>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace rocksdb {
class DB;
class WriteBatch;
}  // namespace rocksdb

namespace cobble {

class KeyCursor;

/// Whether a call may wait for the disk.
enum class Waiting : std::uint8_t { forbidden, allowed };

/// Changes that take effect together.
class IndexBatch {
 public:
  IndexBatch();
  ~IndexBatch();

  /// `value` is not empty.
  void put(std::string_view key, std::string_view value);
  void remove(std::string_view key);
  void remove_prefix(std::string_view prefix);

 private:
  friend class Index;
  std::unique_ptr<rocksdb::WriteBatch> batch_;
};

/// Thread-safe. A crash keeps a prefix of the batches, with at least those before the last `sync`.
class Index {
 public:
  static Result<std::unique_ptr<Index>> open(const std::filesystem::path& directory,
                                             std::uint64_t cache_bytes);
  explicit Index(std::unique_ptr<rocksdb::DB> database);
  ~Index();

  Result<void> write(IndexBatch& batch);
  Result<void> sync();
  /// Frees the disk space of what `remove_prefix` removed.
  Result<void> reclaim(std::string_view prefix);

  using Lookup = Result<std::optional<std::string_view>>;
  using Report = std::function<void(std::size_t index, const Lookup& lookup)>;
  /// Looks up all keys at one moment, and reports each: its value, nothing, or an error. Where
  /// waiting is forbidden, it reports only some of what memory can tell, each as of its own
  /// moment.
  void get(std::span<const std::string> keys, Waiting waiting, const Report& report) const;

  /// Visits the keys that have `prefix`, in order, from `prefix` + `from`, until `visit` gives
  /// false. Keys are passed without the prefix.
  using Visitor = std::function<Result<bool>(std::string_view key, std::string_view value)>;
  Result<void> scan(std::string_view prefix, std::string_view from, const Visitor& visit) const;

  /// Lends a cursor over the keys that have `prefix`. It takes and gives them without the prefix.
  /// False if it would have had to wait, and so ended early.
  Result<bool> walk(std::string_view prefix, Waiting waiting,
                    const std::function<Result<void>(KeyCursor&)>& use) const;

  /// Reads every block from the disk, and checks its checksum.
  Result<void> verify() const;

 private:
  void get_from_memory(std::span<const std::string> keys, const Report& report) const;

  std::unique_ptr<rocksdb::DB> database_;
};

}  // namespace cobble

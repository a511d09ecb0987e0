// What the catalog records.
#pragma once

#include <cobble/table_options.hpp>

#include "batch/format.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cobble {

/// Both are random, so that no restored catalog can give one a second meaning.
enum class VersionId : std::uint64_t {};
enum class FileId : std::uint64_t {};

/// The numbers are stored.
enum class Role : std::uint8_t {
  prepared = 1,  ///< Begun ahead of its import. It logs writes, but no replica applies them.
  building = 2,  ///< The same, but begun by its import, and dropped if that fails.
  loaded = 3,    ///< Its import has committed. It becomes current once it is applied.
  current = 4,
  previous = 5,  ///< Kept, and written to, for a rollback.
};

struct Version {
  VersionId id{};
  std::string table{};
  std::uint64_t number = 0;
  TableOptions options{};
  Role role = Role::current;

  [[nodiscard]] bool awaits_import() const {
    return role == Role::prepared || role == Role::building;
  }
  [[nodiscard]] bool is_next() const { return awaits_import() || role == Role::loaded; }
};

struct PartitionId {
  VersionId version{};
  std::uint32_t number = 0;

  auto operator<=>(const PartitionId&) const = default;
};

/// A place in a partition's log. The id tells apart logs that have forked.
struct LogPosition {
  std::uint64_t number = 0;
  std::uint64_t entry_id = 0;

  bool operator==(const LogPosition&) const = default;
};

/// A batch file in the object store.
struct BatchObject {
  std::string object{};
  BatchSummary summary{};
};

/// An object in a partition's list. Versions with one layout share objects, but never ids.
struct ListedFile : BatchObject {
  FileId id{};
  std::int64_t rank = 0;  ///< The list is in this order.
};

/// An ordinary entry adds a file. A compaction removes some, and adds one in their place or none.
struct LogEntry {
  LogPosition position{};
  std::optional<ListedFile> added{};
  std::vector<FileId> removed{};
};

/// Replaying the files in order gives the partition's contents at `position`.
struct FileList {
  LogPosition position{};
  std::vector<ListedFile> files{};
};

}  // namespace cobble

// What the index holds. Each key starts with a letter for its kind:
//
//   k  version, partition, user's key -> Location; where records accumulate, a stamp ends the key
//   f  version, partition, file       -> LocalFile
//   p  version, partition             -> LogPosition; absent while the partition is rebuilt
//   v  version                        -> Version
//   t  table name                     -> the id of the version that is served
//   #                                 -> the number of this layout
//
// The index is derived, so a release that changes the layout takes a new number and rebuilds.
#pragma once

#include "batch/format.hpp"
#include "catalog/rows.hpp"

#include <string>
#include <string_view>

namespace cobble {

inline constexpr std::string_view index_layout = "2";

enum class IndexKind : char {
  record = 'k',
  file = 'f',
  position = 'p',
  version = 'v',
  table = 't',
  layout = '#',
};

/// Where a key's value is.
struct Location {
  FileId file{};
  StoredValue value{};
  std::string_view small{};  ///< The stored bytes, if `value.is_small()`.
};

/// A listed file, and how much of it still counts.
struct LocalFile : BatchObject {
  std::int64_t rank = 0;
  std::uint64_t live_records = 0;
  std::uint64_t live_bytes = 0;
  std::uint64_t delete_bytes = 0;
};

std::string index_key(IndexKind kind, std::string_view rest = {});
std::string index_key(IndexKind kind, VersionId version);
std::string index_key(IndexKind kind, PartitionId partition, std::string_view rest = {});
std::string index_key(PartitionId partition, FileId file);

/// What follows the keys of a file's records where records accumulate.
std::string stamp_of(FileId file, std::int64_t rank);

void encode_location(std::string& out, const Location& location);
Result<Location> decode_location(std::string_view bytes);

std::string encode_local_file(const LocalFile& file);
Result<LocalFile> decode_local_file(std::string_view bytes);

std::string encode_position(LogPosition position);
Result<LogPosition> decode_position(std::string_view bytes);

std::string encode_version(const Version& version);
Result<Version> decode_version(std::string_view bytes);

}  // namespace cobble

#include "replica/index_layout.hpp"

#include "base/errors.hpp"
#include "types/options_json.hpp"

namespace cobble {
namespace {

Error damaged_record() { return fail(ErrorCode::corrupt, "the index holds a damaged record"); }

template <typename T>
Result<T> if_finished(const ByteReader& reader, T decoded) {
  if (!reader.finished()) {
    return damaged_record();
  }
  return decoded;
}

}  // namespace

std::string index_key(IndexKind kind, std::string_view rest) {
  return std::string(1, static_cast<char>(kind)).append(rest);
}

std::string index_key(IndexKind kind, VersionId version) {
  std::string key = index_key(kind);
  put_ordered(key, static_cast<std::uint64_t>(version));
  return key;
}

std::string index_key(IndexKind kind, PartitionId partition, std::string_view rest) {
  std::string key = index_key(kind, partition.version);
  static_assert(max_partitions <= UINT16_MAX);
  put_ordered(key, static_cast<std::uint16_t>(partition.number));
  key += rest;
  return key;
}

std::string index_key(PartitionId partition, FileId file) {
  std::string key = index_key(IndexKind::file, partition);
  put_ordered(key, static_cast<std::uint64_t>(file));
  return key;
}

std::string stamp_of(FileId file, std::int64_t rank) {
  std::string stamp;
  put_ordered(stamp, static_cast<std::uint64_t>(rank) ^ (std::uint64_t{1} << 63));
  put_ordered(stamp, static_cast<std::uint64_t>(file));
  return stamp;
}

void encode_location(std::string& out, const Location& location) {
  put_fixed(out, static_cast<std::uint64_t>(location.file));
  encode_stored_value(out, location.value);
  out += location.small;
}

Result<Location> decode_location(std::string_view bytes) {
  ByteReader reader(bytes);
  const FileId file{reader.fixed<std::uint64_t>()};
  const auto value = decode_stored_value(reader);
  if (!value || !*value) {
    return damaged_record();
  }
  const StoredValue& stored = **value;
  return if_finished(
      reader, Location{file, stored, reader.bytes(stored.is_small() ? stored.stored_size : 0)});
}

std::string encode_local_file(const LocalFile& file) {
  std::string bytes;
  put_sized(bytes, file.object);
  put_fixed(bytes, file.rank);
  const BatchSummary& summary = file.summary;
  put_fixed(bytes, summary.partition);
  put_fixed(bytes, summary.partitions);
  for (const std::uint64_t number :
       {summary.records, summary.deletes, summary.directory_offset, summary.file_bytes,
        file.live_records, file.live_bytes, file.delete_bytes}) {
    put_varint(bytes, number);
  }
  return bytes;
}

Result<LocalFile> decode_local_file(std::string_view bytes) {
  ByteReader reader(bytes);
  LocalFile file;
  file.object = reader.sized();
  file.rank = reader.fixed<std::int64_t>();
  BatchSummary& summary = file.summary;
  summary.partition = reader.fixed<std::uint32_t>();
  summary.partitions = reader.fixed<std::uint32_t>();
  for (std::uint64_t* const number :
       {&summary.records, &summary.deletes, &summary.directory_offset, &summary.file_bytes,
        &file.live_records, &file.live_bytes, &file.delete_bytes}) {
    *number = reader.varint();
  }
  return if_finished(reader, std::move(file));
}

std::string encode_position(LogPosition position) {
  std::string bytes;
  put_fixed(bytes, position.number);
  put_fixed(bytes, position.entry_id);
  return bytes;
}

Result<LogPosition> decode_position(std::string_view bytes) {
  ByteReader reader(bytes);
  return if_finished(reader,
                     LogPosition{reader.fixed<std::uint64_t>(), reader.fixed<std::uint64_t>()});
}

std::string encode_version(const Version& version) {
  std::string bytes;
  put_fixed(bytes, static_cast<std::uint64_t>(version.id));
  put_sized(bytes, version.table);
  put_varint(bytes, version.number);
  put_sized(bytes, options_to_json(version.options));
  return bytes;
}

Result<Version> decode_version(std::string_view bytes) {
  ByteReader reader(bytes);
  Version version{.id = VersionId{reader.fixed<std::uint64_t>()},
                  .table = std::string(reader.sized()),
                  .number = reader.varint()};
  const auto options = options_from_json(reader.sized());
  if (!options) {
    return damaged_record();
  }
  version.options = *options;
  return if_finished(reader, std::move(version));
}

}  // namespace cobble

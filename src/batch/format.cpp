#include "batch/format.hpp"

#include "base/errors.hpp"
#include "base/hash.hpp"

#include <bit>

namespace cobble {
namespace {

constexpr std::string_view magic = "COBBLEBF";
constexpr std::uint8_t delete_tag = 0;
constexpr std::size_t checksum_bytes = sizeof(std::uint64_t);

std::uint64_t varint_bytes(std::uint64_t value) { return (std::bit_width(value | 1) + 6) / 7; }

Error damaged(std::string_view what) { return fail(ErrorCode::corrupt, "{}", what); }

}  // namespace

std::uint64_t DirectoryEntry::file_bytes() const {
  const std::uint64_t key_and_tag = varint_bytes(key.size()) + key.size() + 1;
  if (!value) {
    return key_and_tag;
  }
  return key_and_tag + varint_bytes(value->offset) + varint_bytes(value->stored_size) +
         (value->codec == Codec::plain ? 0 : varint_bytes(value->plain_size)) + checksum_bytes +
         value->stored_size;
}

std::string encode_header() {
  std::string header(magic);
  put_fixed(header, batch_format_version);
  put_fixed(header, checksum(header));
  header.resize(batch_header_bytes);
  return header;
}

Result<void> check_header(std::string_view header) {
  ByteReader reader(header);
  if (reader.bytes(magic.size()) != magic) {
    return damaged("it does not start as a batch file does");
  }
  const auto version = reader.fixed<std::uint32_t>();
  if (reader.fixed<std::uint64_t>() != checksum(header.substr(0, magic.size() + sizeof version))) {
    return damaged("its header is damaged");
  }
  if (version != batch_format_version) {
    return fail(ErrorCode::unsupported_format,
                "it has format version {}, and this release reads version {}; upgrade Cobble",
                version, batch_format_version);
  }
  return {};
}

void encode_stored_value(std::string& out, const std::optional<StoredValue>& value) {
  put_fixed(out, value ? static_cast<std::uint8_t>(value->codec) : delete_tag);
  if (value) {
    put_varint(out, value->offset);
    put_varint(out, value->stored_size);
    if (value->codec != Codec::plain) {
      put_varint(out, value->plain_size);
    }
    put_fixed(out, value->checksum);
  }
}

Result<std::optional<StoredValue>> decode_stored_value(ByteReader& reader) {
  const auto tag = reader.fixed<std::uint8_t>();
  if (tag == delete_tag && reader.ok()) {
    return std::optional<StoredValue>();
  }
  const auto codec = static_cast<Codec>(tag);
  const std::uint64_t offset = reader.varint();
  const std::uint64_t stored_size = reader.varint();
  const std::uint64_t plain_size = codec == Codec::plain ? stored_size : reader.varint();
  const auto value_checksum = reader.fixed<std::uint64_t>();
  if (!reader.ok() || (codec != Codec::plain && codec != Codec::zstd) ||
      plain_size > max_value_bytes || stored_size > plain_size) {
    return damaged("the description of a value is invalid");
  }
  return std::optional(StoredValue{.offset = offset,
                                   .checksum = value_checksum,
                                   .stored_size = static_cast<std::uint32_t>(stored_size),
                                   .plain_size = static_cast<std::uint32_t>(plain_size),
                                   .codec = codec});
}

void encode_entry(std::string& directory, const DirectoryEntry& entry) {
  put_sized(directory, entry.key);
  encode_stored_value(directory, entry.value);
}

void encode_footer(std::string& directory, const BatchSummary& summary) {
  put_fixed(directory, summary.partition);
  put_fixed(directory, summary.partitions);
  put_fixed(directory, summary.records);
  put_fixed(directory, summary.deletes);
  put_fixed(directory, summary.directory_offset);
  put_fixed(directory, checksum(directory));
}

Result<BatchSummary> decode_footer(std::string_view footer, std::uint64_t file_bytes) {
  ByteReader reader(footer);
  const BatchSummary summary{.partition = reader.fixed<std::uint32_t>(),
                             .partitions = reader.fixed<std::uint32_t>(),
                             .records = reader.fixed<std::uint64_t>(),
                             .deletes = reader.fixed<std::uint64_t>(),
                             .directory_offset = reader.fixed<std::uint64_t>(),
                             .file_bytes = file_bytes};
  if (!reader.ok() || file_bytes < batch_header_bytes + batch_footer_bytes ||
      summary.directory_offset < batch_header_bytes ||
      summary.directory_offset > file_bytes - batch_footer_bytes ||
      summary.directory_bytes() > max_directory_bytes ||
      summary.records > summary.directory_bytes() / 3 || summary.deletes > summary.records ||
      summary.partition >= summary.partitions || summary.partitions > max_partitions) {
    return damaged("it is cut short, or its footer is damaged");
  }
  return summary;
}

Result<std::vector<DirectoryEntry>> decode_directory(std::string_view tail,
                                                     const BatchSummary& summary) {
  ByteReader checked(tail);
  const std::string_view covered =
      checked.bytes(summary.directory_bytes() + batch_footer_bytes - (2 * checksum_bytes));
  if (checked.fixed<std::uint64_t>() != checksum(covered) || !checked.ok()) {
    return damaged("the checksum of its directory differs");
  }
  ByteReader reader(covered.substr(0, summary.directory_bytes()));
  std::vector<DirectoryEntry> entries(summary.records);
  std::string_view previous;
  std::uint64_t deletes = 0;
  for (DirectoryEntry& entry : entries) {
    entry.key = reader.sized();
    COBBLE_ASSIGN(entry.value, decode_stored_value(reader));
    if (entry.key <= previous || entry.key.size() > max_key_bytes) {
      return damaged("its directory has a key that is invalid or out of order");
    }
    if (entry.value &&
        (entry.value->offset < batch_header_bytes ||
         entry.value->offset > summary.directory_offset ||
         entry.value->stored_size > summary.directory_offset - entry.value->offset)) {
      return damaged("its directory points outside its values");
    }
    deletes += entry.value ? 0 : 1;
    previous = entry.key;
  }
  if (!reader.finished() || deletes != summary.deletes) {
    return damaged("its directory and its footer disagree");
  }
  return entries;
}

}  // namespace cobble

// The batch file format (docs/file-format.md), as functions of bytes alone.
#pragma once

#include <cobble/limits.hpp>
#include <cobble/result.hpp>

#include "base/bytes.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cobble {

inline constexpr std::uint32_t batch_format_version = 1;
inline constexpr std::size_t batch_header_bytes = 64;
inline constexpr std::size_t batch_footer_bytes = 48;
inline constexpr std::size_t max_directory_bytes = 64 * mebibyte;

/// A replica keeps values up to this size in its index.
inline constexpr std::size_t small_value_bytes = 1024;
/// Larger ones start at a multiple of this, so that vectors in them are aligned once read.
inline constexpr std::size_t value_alignment = 64;

enum class Codec : std::uint8_t { plain = 1, zstd = 2 };

/// Where and how a value lies in its file.
struct StoredValue {
  std::uint64_t offset = 0;
  std::uint64_t checksum = 0;  ///< Of the stored bytes.
  std::uint32_t stored_size = 0;
  std::uint32_t plain_size = 0;
  Codec codec = Codec::plain;

  [[nodiscard]] bool is_small() const { return stored_size <= small_value_bytes; }
  [[nodiscard]] bool same_content(const StoredValue& other) const {
    return checksum == other.checksum && stored_size == other.stored_size && codec == other.codec;
  }
};

/// A put, or with no value a delete.
struct DirectoryEntry {
  std::string_view key;
  std::optional<StoredValue> value;

  /// What the record takes in a file, padding aside.
  [[nodiscard]] std::uint64_t file_bytes() const;
};

/// What a file says of itself.
struct BatchSummary {
  std::uint32_t partition = 0;
  std::uint32_t partitions = 0;
  std::uint64_t records = 0;
  std::uint64_t deletes = 0;
  std::uint64_t directory_offset = 0;
  std::uint64_t file_bytes = 0;

  bool operator==(const BatchSummary&) const = default;
  [[nodiscard]] std::uint64_t directory_bytes() const {
    return file_bytes - batch_footer_bytes - directory_offset;
  }
};

std::string encode_header();
Result<void> check_header(std::string_view header);

void encode_stored_value(std::string& out, const std::optional<StoredValue>& value);
/// An invalid description fails with `corrupt`.
Result<std::optional<StoredValue>> decode_stored_value(ByteReader& reader);

void encode_entry(std::string& directory, const DirectoryEntry& entry);
/// Appends to the encoded entries all of the footer but its last field, the file's checksum.
void encode_footer(std::string& directory, const BatchSummary& summary);

/// From the last `batch_footer_bytes` of a file. Only `decode_directory` proves it undamaged.
Result<BatchSummary> decode_footer(std::string_view footer, std::uint64_t file_bytes);
/// `tail` is the file from its directory on. The entries are in key order, and view `tail`.
Result<std::vector<DirectoryEntry>> decode_directory(std::string_view tail,
                                                     const BatchSummary& summary);

}  // namespace cobble

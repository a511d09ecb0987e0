// Fixed limits. Input past one is refused with a message that quotes it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cobble {

inline constexpr std::size_t kibibyte = 1024;
inline constexpr std::size_t mebibyte = 1024 * kibibyte;
inline constexpr std::size_t gibibyte = 1024 * mebibyte;

inline constexpr std::size_t max_key_bytes = 8192;
inline constexpr std::size_t max_value_bytes = 64 * mebibyte;
inline constexpr std::size_t max_keys_per_read = 10'000;
inline constexpr std::size_t max_records_per_write = 100'000;
/// Keys and values of one write. An import has no such limit.
inline constexpr std::size_t max_write_bytes = 256 * mebibyte;
inline constexpr std::size_t max_table_name_bytes = 255;
inline constexpr std::uint32_t max_partitions = 4096;
inline constexpr std::uint32_t max_replicas = 9;
/// Arrays and objects inside one JSON value.
inline constexpr std::size_t max_json_depth = 256;

}  // namespace cobble

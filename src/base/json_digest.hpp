// A hash of a JSON value that ignores white space, escapes and the order of members. The IDs of
// imported events depend on it: never change it.
#pragma once

#include "base/bytes.hpp"
#include "base/hash.hpp"
#include "base/json.hpp"

namespace cobble {

/// Of the next value, which it consumes, and whose depth must have been checked. With `has_sets`,
/// the order in DynamoDB's sets is ignored too.
inline Result<std::uint64_t> json_digest(JsonReader& json, bool has_sets = false,
                                         bool is_set = false) {
  const auto mixed = [](std::uint64_t first, std::uint64_t second) {
    std::string bytes;
    put_fixed(bytes, first);
    return seeded_hash(bytes, second);
  };
  const JsonKind kind = json.peek();
  auto digest = static_cast<std::uint64_t>(kind);
  if (kind == JsonKind::object) {
    COBBLE_TRY(json.members([&](std::string_view name) -> Result<void> {
      const std::uint64_t named = checksum(name);
      COBBLE_ASSIGN(
          const std::uint64_t value,
          json_digest(json, has_sets, has_sets && (name == "SS" || name == "NS" || name == "BS")));
      digest += mixed(named, value);
      return {};
    }));
  } else if (kind == JsonKind::array) {
    COBBLE_TRY(json.elements([&]() -> Result<void> {
      COBBLE_ASSIGN(const std::uint64_t value, json_digest(json, has_sets));
      digest = is_set ? digest + value : mixed(digest, value);
      return {};
    }));
  } else {
    std::string scratch;
    COBBLE_ASSIGN(const std::string_view text,
                  kind == JsonKind::string ? json.string(scratch) : json.raw());
    digest = seeded_hash(text, digest);
  }
  return digest;
}

}  // namespace cobble

// What readers know of an events table without asking the catalog: its mode, its blocked IDs, and
// where the children of its split buckets lie.
#pragma once

#include "catalog/state.hpp"
#include "types/events/layout.hpp"

#include <set>
#include <unordered_map>

namespace cobble::events {

/// The table's rows in the catalog. Those of a bucket end in its `row_name`.
namespace row {
inline const std::string mode = "!mode";
inline const std::string split_bytes = "!split-bytes";
inline const std::string block = "!block/";
inline const std::string route = "!route/";
inline const std::string settings = "settings";
inline const std::string tuning = "tuning";
inline const std::string slice = "slice/";
/// It changes whenever a slice is begun.
inline const std::string slices = "slices";
inline const std::string seal = "seal/";
/// It changes with every seal, so that one check tells a writer whether it knows them all.
inline const std::string seals = "seals";
inline const std::string split = "split/";
}  // namespace row

inline std::string slice_row(std::int64_t slice) {
  return row::slice + std::to_string(slice / micros_a_second);
}

inline std::int64_t slice_in(std::string_view name) {
  return std::stoll(std::string(name.substr(row::slice.size()))) * micros_a_second;
}

inline constexpr std::uint64_t usual_split_bytes = 16 * mebibyte;

/// The children hold the bucket's generations up to `generation`, each a stretch of them.
struct SplitRoute {
  Bucket bucket{};
  std::uint64_t split = 0;
  std::uint32_t generation = 0;
  std::vector<Position> ends{};  ///< The last event of each child.

  /// Others than the original's, as far as there are others.
  [[nodiscard]] std::uint32_t partition_of_child(std::size_t child, std::uint32_t partitions) const;
  void encode(std::string& out) const;
  static SplitRoute decode(ByteReader& in);
};

/// Rows hold text.
std::string to_row(std::string_view bytes);
std::string from_row(std::string_view text);

/// It never changes.
class Routes {
 public:
  explicit Routes(const StateRows& published);

  [[nodiscard]] bool is_blocked(std::string_view id) const;
  /// Null unless the bucket has been split. For most others the filter alone says so.
  [[nodiscard]] const SplitRoute* find(std::string_view id, std::int64_t start,
                                       std::uint8_t event_bucket) const;

  SplitMode mode = SplitMode::on;
  std::uint64_t split_bytes = usual_split_bytes;

 private:
  std::set<std::string, std::less<>> blocked_;
  /// A Bloom filter that sets four bits of one word for each bucket.
  std::vector<std::uint64_t> filter_;
  std::unordered_multimap<std::uint64_t, SplitRoute> routes_;
};

}  // namespace cobble::events

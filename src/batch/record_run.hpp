// Records on their way into a batch file.
#pragma once

#include "batch/format.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cobble {

/// Where in its input a record stood.
struct Origin {
  std::uint32_t source = 0;
  std::uint64_t line = 0;
};

/// Records in the order of arrival, with their values laid out as they will be in the file.
struct RecordRun {
  struct Entry {
    std::uint32_t key_offset = 0;
    std::uint32_t key_size = 0;
    std::optional<StoredValue> value;  ///< Its offset counts from the start of `values`.
    Origin origin;
  };

  /// `stored` are the bytes that `value` describes.
  void add(std::string_view key, std::optional<StoredValue> value, std::string_view stored,
           Origin origin = {});
  void clear();

  [[nodiscard]] std::string_view key(const Entry& entry) const {
    return std::string_view(keys).substr(entry.key_offset, entry.key_size);
  }

  std::string keys;
  std::string values;
  std::vector<Entry> entries;
};

}  // namespace cobble

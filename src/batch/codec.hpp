// A value between its plain form and its stored one.
#pragma once

#include <cobble/table_options.hpp>

#include "batch/format.hpp"

#include <span>
#include <string>
#include <string_view>

namespace cobble {

struct EncodedValue {
  StoredValue description;
  std::string_view stored;  ///< A view of the plain value, or of the scratch buffer.
};

/// Compresses only where that saves enough to pay for decompressing.
EncodedValue encode_value(std::string_view plain, Compression compression, std::string& scratch);

Result<void> check_stored(const StoredValue& description, std::string_view stored);

/// Fills `plain`, which has the described size, from bytes that passed `check_stored`.
Result<void> decode_value(const StoredValue& description, std::string_view stored,
                          std::span<char> plain);

}  // namespace cobble

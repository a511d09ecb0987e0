// Bytes as text: UTF-8, hex and base64.
#pragma once

#include <cobble/result.hpp>

#include <string>
#include <string_view>

namespace cobble {

/// How many leading bytes are whole, valid UTF-8.
std::size_t valid_utf8_prefix(std::string_view bytes);
inline bool is_utf8(std::string_view bytes) { return valid_utf8_prefix(bytes) == bytes.size(); }

std::string to_hex(std::string_view bytes);
Result<std::string> from_hex(std::string_view text);

/// The standard alphabet, padded.
void append_base64(std::string& out, std::string_view bytes);
Result<std::string> from_base64(std::string_view text);

}  // namespace cobble

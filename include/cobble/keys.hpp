// Keys made from URLs, and binary keys spelled as text.
#pragma once

#include <cobble/result.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace cobble {

/// The first 16 bytes of the SHA-256 of `url`, byte for byte, as 32 lower-case hex digits.
std::string page_key(std::string_view url);

enum class KeyEncoding : std::uint8_t { utf8, hex, base64 };

std::string_view to_string(KeyEncoding encoding);
Result<KeyEncoding> parse_key_encoding(std::string_view name);

/// With `KeyEncoding::utf8`, both leave the bytes as they are.
std::string encode_key(std::string_view key, KeyEncoding encoding);
Result<std::string> decode_key(std::string_view text, KeyEncoding encoding);

}  // namespace cobble

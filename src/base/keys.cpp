#include <cobble/keys.hpp>

#include "base/hash.hpp"
#include "base/names.hpp"
#include "base/text.hpp"

namespace cobble {
namespace {

constexpr auto encoding_names = std::to_array<Named<KeyEncoding>>({
    {KeyEncoding::utf8, "utf8"},
    {KeyEncoding::hex, "hex"},
    {KeyEncoding::base64, "base64"},
});

}  // namespace

std::string page_key(std::string_view url) {
  const auto digest = sha256(url);
  return to_hex({digest.data(), digest.size() / 2});
}

std::string_view to_string(KeyEncoding encoding) { return name_of(encoding_names, encoding); }

Result<KeyEncoding> parse_key_encoding(std::string_view name) {
  return parse_name(encoding_names, name, "key encoding");
}

std::string encode_key(std::string_view key, KeyEncoding encoding) {
  if (encoding == KeyEncoding::base64) {
    std::string text;
    append_base64(text, key);
    return text;
  }
  return encoding == KeyEncoding::hex ? to_hex(key) : std::string(key);
}

Result<std::string> decode_key(std::string_view text, KeyEncoding encoding) {
  if (encoding == KeyEncoding::utf8) {
    return std::string(text);
  }
  auto key = encoding == KeyEncoding::hex ? from_hex(text) : from_base64(text);
  if (!key) {
    return fail(ErrorCode::invalid_key, "key {}", key.error().message);
  }
  return key;
}

}  // namespace cobble

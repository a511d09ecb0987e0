#include "base/text.hpp"

#include "base/bytes.hpp"
#include "base/errors.hpp"

#include <boost/algorithm/hex.hpp>
#include <boost/beast/core/detail/base64.hpp>
#include <boost/locale/utf.hpp>

#include <array>
#include <bit>
#include <cstring>
#include <iterator>

namespace cobble {

namespace base64 = boost::beast::detail::base64;

std::size_t valid_utf8_prefix(std::string_view bytes) {
  namespace utf = boost::locale::utf;
  const char* next = bytes.data();
  const char* const end = next + bytes.size();
  while (next != end) {
    // Most text is mostly ASCII, which needs no decoding.
    if (std::uint64_t word = 0; end - next >= 8) {
      std::memcpy(&word, next, sizeof word);
      if ((word & 0x8080'8080'8080'8080) == 0) {
        next += sizeof word;
        continue;
      }
    }
    const char* const start = next;
    const utf::code_point point = utf::utf_traits<char>::decode(next, end);
    if (point == utf::illegal || point == utf::incomplete) {
      return static_cast<std::size_t>(start - bytes.data());
    }
  }
  return bytes.size();
}

std::string to_hex(std::string_view bytes) {
  std::string text(bytes.size() * 2, '\0');
  boost::algorithm::hex_lower(bytes.begin(), bytes.end(), text.begin());
  return text;
}

Result<std::string> from_hex(std::string_view text) {
  std::string bytes;
  try {
    boost::algorithm::unhex(text.begin(), text.end(), std::back_inserter(bytes));
  } catch (const boost::algorithm::hex_decode_error&) {
    return fail(ErrorCode::invalid_argument, "{} is not pairs of hex digits", quote(text));
  }
  return bytes;
}

void append_base64(std::string& out, std::string_view bytes) {
  const std::size_t start = out.size();
  out.resize(start + base64::encoded_size(bytes.size()));
  // The library encodes a letter at a time, which a reply of 50 KB values would feel. It gets the
  // rest.
  static const auto letter_pairs = [] {
    std::array<std::array<char, 2>, 4096> pairs{};
    for (std::size_t bits = 0; bits < pairs.size(); ++bits) {
      pairs[bits] = {base64::get_alphabet()[bits / 64], base64::get_alphabet()[bits % 64]};
    }
    return pairs;
  }();
  char* next = out.data() + start;
  for (; bytes.size() >= 8; bytes.remove_prefix(6), next += 8) {
    const auto bits = ByteReader(bytes).ordered<std::uint64_t>();
    std::memcpy(next, letter_pairs[bits >> 52U].data(), 2);
    std::memcpy(next + 2, letter_pairs[(bits >> 40U) % 4096].data(), 2);
    std::memcpy(next + 4, letter_pairs[(bits >> 28U) % 4096].data(), 2);
    std::memcpy(next + 6, letter_pairs[(bits >> 16U) % 4096].data(), 2);
  }
  base64::encode(next, bytes.data(), bytes.size());
}

Result<std::string> from_base64(std::string_view text) {
  std::string bytes(base64::decoded_size(text.size()) + 3, '\0');
  // The library decodes a letter at a time, which a query vector would feel. It gets the rest.
  const signed char* const sextets = base64::get_inverse();
  const auto sextet = [&](std::size_t at) -> int {
    return sextets[static_cast<unsigned char>(text[at])];
  };
  std::size_t read = 0;
  char* out = bytes.data();
  for (; text.size() - read >= 4; read += 4) {
    const int bits = (sextet(read) << 18) | (sextet(read + 1) << 12) | (sextet(read + 2) << 6) |
                     sextet(read + 3);
    if (bits < 0) {
      break;
    }
    const std::uint32_t big_endian = std::byteswap(static_cast<std::uint32_t>(bits) << 8U);
    std::memcpy(out, &big_endian, sizeof big_endian);
    out += 3;
  }
  const auto [last_written, last_read] =
      base64::decode(out, text.data() + read, text.size() - read);
  const std::size_t written = out + last_written - bytes.data();
  read += last_read;
  const std::string_view padding = text.substr(read);
  const bool padded = text.size() % 4 == 0 && (padding == "=" || padding == "==");
  if (read % 4 == 1 || !(padding.empty() || padded)) {
    return fail(ErrorCode::invalid_argument, "{} is not base64 (see offset {})", quote(text), read);
  }
  bytes.resize(written);
  return bytes;
}

}  // namespace cobble

// Text as a JSON string, and back. Prose needs an escape every few hundred bytes, so the text is
// copied in blocks, and a block is mended only where it has one.
#include "base/json.hpp"
#include "base/text.hpp"

#include <boost/locale/utf.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace cobble {
namespace {

constexpr std::size_t block_bytes = 32;
constexpr std::size_t longest_escape = 6;

bool needs_escape(char letter) {
  return static_cast<unsigned char>(letter) < ' ' || letter == '"' || letter == '\\';
}

/// How many leading bytes of a block need no escape.
[[gnu::always_inline]] inline std::size_t clean_bytes(const char* block) {
#ifdef __SSE2__
  const auto marks = [](const char* half) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(half));
    const __m128i control = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(' ' - 1)), bytes);
    const __m128i quotes = _mm_cmpeq_epi8(bytes, _mm_set1_epi8('"'));
    const __m128i slashes = _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\'));
    return static_cast<std::uint32_t>(_mm_movemask_epi8(control | quotes | slashes));
  };
  return std::countr_zero(marks(block) | (marks(block + 16) << 16U));
#else
  return std::find_if(block, block + block_bytes, needs_escape) - block;
#endif
}

/// Each byte that has an escape of two letters, and the second of them.
constexpr std::array<std::string_view, 8> short_escapes{"\bb", "\ff",  "\nn",  "\rr",
                                                        "\tt", "\"\"", "\\\\", "//"};

/// The letter that follows the backslash, for each byte up to the backslash itself.
constexpr auto escape_letters = [] {
  std::array<char, '\\' + 1> letters{};
  letters.fill('u');
  for (const std::string_view pair : short_escapes) {
    letters[pair[0]] = pair[1];
  }
  return letters;
}();

char* write_escape(char* out, char letter) {
  out[0] = '\\';
  out[1] = escape_letters[letter];
  if (out[1] != 'u') {
    return out + 2;
  }
  out[2] = out[3] = '0';
  out[4] = static_cast<char>('0' + (letter >> 4));
  out[5] = "0123456789abcdef"[letter & 15];
  return out + longest_escape;
}

char* write_escaped(char* out, std::string_view text) {
  const char* next = text.data();
  const char* const end = next + text.size();
  while (end - next >= static_cast<std::ptrdiff_t>(block_bytes)) {
    const std::size_t clean = clean_bytes(next);
    std::memcpy(out, next, block_bytes);
    if (clean == block_bytes) {
      out += block_bytes;
      next += block_bytes;
    } else {
      out = write_escape(out + clean, next[clean]);
      next += clean + 1;
    }
  }
  // A last block that overlaps what is done usually shows that the rest is clean too.
  if (text.size() >= block_bytes && clean_bytes(end - block_bytes) == block_bytes) {
    out += end - next;
    std::memcpy(out - block_bytes, end - block_bytes, block_bytes);
    return out;
  }
  for (; next != end; ++next) {
    if (needs_escape(*next)) {
      out = write_escape(out, *next);
    } else {
      *out++ = *next;
    }
  }
  return out;
}

/// The byte that each letter after a backslash stands for, or 0.
constexpr auto escaped_bytes = [] {
  std::array<char, 256> bytes{};
  for (const std::string_view pair : short_escapes) {
    bytes[pair[1]] = pair[0];
  }
  return bytes;
}();

/// The value of each hex digit, and -1 for any other byte.
constexpr auto hex_values = [] {
  std::array<std::int8_t, 256> values{};
  values.fill(-1);
  for (std::int8_t value = 0; value < 16; ++value) {
    values["0123456789abcdef"[value]] = values["0123456789ABCDEF"[value]] = value;
  }
  return values;
}();

/// Takes a \uXXXX from the front. Python writes all but ASCII that way.
[[gnu::always_inline]] inline std::optional<char16_t> take_code_unit(std::string_view& text) {
  if (text.size() < longest_escape || !text.starts_with("\\u")) {
    return std::nullopt;
  }
  const auto digit = [&](std::size_t at) -> int {
    return hex_values[static_cast<unsigned char>(text[at])];
  };
  const int unit = (digit(2) << 12) | (digit(3) << 8) | (digit(4) << 4) | digit(5);
  text.remove_prefix(longest_escape);
  return unit < 0 ? std::nullopt : std::optional(static_cast<char16_t>(unit));
}

/// Takes an escape from the front, and writes what it stands for. Null if there is no valid one.
char* take_escape(std::string_view& text, char* out) {
  namespace utf = boost::locale::utf;
  if (text.size() < 2 || text[0] != '\\') {
    return nullptr;
  }
  if (const char byte = escaped_bytes[static_cast<unsigned char>(text[1])]; byte != 0) {
    text.remove_prefix(2);
    *out = byte;
    return out + 1;
  }
  using Utf16 = utf::utf_traits<char16_t>;
  const std::optional<char16_t> first = take_code_unit(text);
  if (!first) {
    return nullptr;
  }
  const std::array units{
      *first, Utf16::is_first_surrogate(*first) ? take_code_unit(text).value_or(0) : char16_t{}};
  const char16_t* next = units.data();
  const utf::code_point point = Utf16::decode(next, units.data() + units.size());
  return point == utf::illegal ? nullptr : utf::utf_traits<char>::encode(point, out);
}

}  // namespace

std::optional<std::size_t> read_json_string(std::string_view json, std::string* text) {
  std::array<char, 2048> piece;
  char* out = piece.data();
  const auto flush = [&] {
    if (text != nullptr) {
      text->append(piece.data(), out - piece.data());
    }
    out = piece.data();
  };
  for (std::string_view rest = json.substr(1); !rest.empty() && out != nullptr;) {
    if (out > piece.data() + piece.size() - (2 * block_bytes)) {
      flush();
    }
    std::size_t clean = 0;
    if (rest.size() >= block_bytes) {
      const char* const block = rest.data();
      clean = clean_bytes(block);
      std::memcpy(out, block, block_bytes);
    } else {
      clean = rest.copy(out, std::ranges::find_if(rest, needs_escape) - rest.begin());
    }
    out += clean;
    rest.remove_prefix(clean);
    if (clean == block_bytes) {
      continue;
    }
    if (rest.starts_with('"')) {
      flush();
      const std::size_t size = json.size() - rest.size() + 1;
      return valid_utf8_prefix(json.substr(0, size)) == size ? std::optional(size) : std::nullopt;
    }
    out = take_escape(rest, out);
  }
  return std::nullopt;
}

void append_json_string(std::string& out, std::string_view text) {
  constexpr std::size_t piece_bytes = 2048;
  std::array<char, piece_bytes * longest_escape> piece;
  out += '"';
  for (std::size_t at = 0; at < text.size(); at += piece_bytes) {
    const char* const end = write_escaped(piece.data(), text.substr(at, piece_bytes));
    out.append(piece.data(), end - piece.data());
  }
  out += '"';
}

}  // namespace cobble

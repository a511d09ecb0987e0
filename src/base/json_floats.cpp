// Arrays of floats, which are nearly all the bytes of a page or a query in JSON.
#include "base/ascii.hpp"
#include "base/errors.hpp"
#include "base/json.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace cobble {
namespace {

/// The most letters of a number of the usual form, with the comma after it.
constexpr unsigned usual_letters = 32;
/// How far the functions that read one may look.
constexpr std::ptrdiff_t usual_reach = 2 * usual_letters;
constexpr std::size_t group_size = 8;

// `first_comma` and `leading_digits` give `usual_letters` if they find no end before.
// `decimals` gives the first 16 of `count` digits, filled up with zeros, as a whole number.
#ifdef __x86_64__

__m128i load(const void* from) { return _mm_loadu_si128(static_cast<const __m128i*>(from)); }

std::uint32_t marks(const char* text, const auto& test) {
  return static_cast<std::uint32_t>(_mm_movemask_epi8(test(load(text)))) |
         (static_cast<std::uint32_t>(_mm_movemask_epi8(test(load(text + 16)))) << 16U);
}

unsigned first_comma(const char* text) {
  return std::countr_zero(
      marks(text, [](__m128i letters) { return _mm_cmpeq_epi8(letters, _mm_set1_epi8(',')); }));
}

unsigned leading_digits(const char* text) {
  return std::countr_one(marks(text, [](__m128i letters) {
    // Moves the digits to the ten least signed values.
    return _mm_cmplt_epi8(_mm_add_epi8(letters, _mm_set1_epi8(128 - '0')), _mm_set1_epi8(-118));
  }));
}

std::int64_t decimals(const char* text, unsigned count) {
  static constexpr auto masks = [] {
    std::array<char, usual_letters + 16> bytes{};
    std::fill_n(bytes.begin(), usual_letters, 15);
    return bytes;
  }();
  const __m128i digits = _mm_and_si128(load(text), load(&masks[usual_letters - count]));
  const __m128i twos = _mm_srli_epi16(_mm_mullo_epi16(digits, _mm_set1_epi16((10 << 8) + 1)), 8);
  const __m128i fours = _mm_madd_epi16(twos, _mm_set1_epi32((1 << 16) + 100));
  const __m128i eights =
      _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32((1 << 16) + 10'000));
  const std::int64_t both = _mm_cvtsi128_si64(eights);
  return ((both & 0xffff'ffff) * 100'000'000) + (both >> 32);
}

#else

unsigned first_comma(const char* text) {
  return static_cast<unsigned>(std::find(text, text + usual_letters, ',') - text);
}

unsigned leading_digits(const char* text) {
  return static_cast<unsigned>(std::find_if_not(text, text + usual_letters, is_digit) - text);
}

std::int64_t decimals(const char* text, unsigned count) {
  std::int64_t number = 0;
  for (unsigned place = 0; place < 16; ++place) {
    number = (number * 10) + (place < count ? text[place] - '0' : 0);
  }
  return number;
}

#endif

/// Reads a number of the form in which embeddings come, such as -0.0123, that goes up to `end`.
/// False for any other, and for the few whose first 16 decimals leave the rounding in doubt.
[[gnu::always_inline]] inline bool read_usual(const char* text, const char* end, float& value) {
  const std::uint32_t negative = *text == '-' ? 1 : 0;
  text += negative;
  const unsigned count = leading_digits(text + 2);
  if (!is_digit(text[0]) || text[1] != '.' || count == 0 || text + 2 + count != end) {
    return false;
  }
  const auto units =
      static_cast<double>(((text[0] - '0') * 10'000'000'000'000'000) + decimals(text + 2, count));
  // The number lies between these two, whose own rounding errors are far below the margins.
  const auto least = static_cast<float>(units * (1e-16 * (1 - 0x1p-48)));
  const auto most = static_cast<float>((units + 1) * (1e-16 * (1 + 0x1p-48)));
  value = std::bit_cast<float>(std::bit_cast<std::uint32_t>(least) | (negative << 31U));
  return least == most;
}

/// Reads `group_size` usual numbers and their commas, or else none. They are stored together: where
/// a processor lets no load pass a store, as on many virtual machines, each would wait for the
/// last.
bool read_group(const char*& text, const char* text_end, float* values) {
  std::array<float, group_size> group{};
  const char* next = text;
#pragma GCC unroll 8
  for (float& value : group) {
    if (text_end - next <= usual_reach) {
      return false;
    }
    // Found by itself, so that the next number need not wait for this one's digits.
    const char* const end = next + first_comma(next);
    if (*end != ',' || !read_usual(next, end, value)) {
      return false;
    }
    for (next = end + 1; next != text_end && is_white_space(*next);) {
      ++next;
    }
  }
  std::memcpy(values, group.data(), sizeof group);
  text = next;
  return true;
}

/// The JSON number with which `text` begins; empty if it begins otherwise.
std::string_view leading_number(std::string_view text) {
  std::size_t size = 0;
  const auto take = [&](std::string_view letters) {
    const bool found = size < text.size() && letters.contains(text[size]);
    size += found ? 1 : 0;
    return found;
  };
  const auto take_digits = [&] {
    const std::size_t start = size;
    size = std::find_if_not(text.begin() + size, text.end(), is_digit) - text.begin();
    return size > start;
  };
  take("-");
  bool valid = take("0") || take_digits();
  valid = valid && (!take(".") || take_digits());
  if (valid && take("eE")) {
    take("+-");
    valid = take_digits();
  }
  return text.substr(0, valid ? size : 0);
}

/// For a number that is out of a float's range: whether it is too near zero, and not too far.
bool is_tiny(std::string_view number) {
  const std::size_t marker = std::min(number.find_first_of("eE"), number.size());
  const std::string_view digits = number.substr(0, marker);
  double exponent = 0;
  if (marker < number.size()) {
    const bool negative = number[marker + 1] == '-';
    const char* const start = &number[marker + (negative || number[marker + 1] == '+' ? 2 : 1)];
    exponent = HUGE_VAL;
    std::from_chars(start, number.data() + number.size(), exponent);
    exponent = negative ? -exponent : exponent;
  }
  const auto point = static_cast<double>(std::min(digits.find('.'), digits.size()));
  return exponent + point < static_cast<double>(digits.find_first_of("123456789"));
}

}  // namespace

Result<float> JsonReader::any_float(bool& underflowed) {
  const JsonKind kind = peek();
  const std::string_view rest = text_.substr(offset_);
  const std::string_view number = leading_number(rest);
  if (number.empty()) {
    for (const std::string_view word : {"NaN", "nan", "Infinity", "-Infinity", "inf", "-inf"}) {
      if (rest.starts_with(word)) {
        return fail(ErrorCode::invalid_argument, "{} is not a finite number", word);
      }
    }
    COBBLE_TRY(expect(JsonKind::number));
    return malformed(kind == JsonKind::number ? "expected a digit" : "expected a number");
  }
  float value = 0;
  if (std::from_chars(number.data(), number.data() + number.size(), value).ec != std::errc()) {
    if (!is_tiny(number)) {
      return fail(ErrorCode::invalid_argument, "{} is beyond f32, which holds at most 3.4e38",
                  quote(number));
    }
    underflowed = true;
    value = number.front() == '-' ? -0.0F : 0.0F;
  }
  offset_ += number.size();
  return value;
}

/// Reads numbers of the usual form for as long as a comma follows each.
void JsonReader::usual_floats(std::vector<float>& values, std::size_t most) {
  std::array<float, 32 * group_size> batch;
  const char* next = text_.data() + offset_;
  std::size_t count = 0;
  do {
    count = 0;
    while (count < batch.size() && read_group(next, text_.data() + text_.size(), &batch[count])) {
      count += group_size;
    }
    values.insert(values.end(), batch.begin(), batch.begin() + count);
  } while (count == batch.size() && values.size() <= most);
  offset_ = next - text_.data();
}

Result<void> JsonReader::floats(std::vector<float>& values, std::size_t most) {
  COBBLE_TRY(expect(JsonKind::array));
  ++offset_;
  if (take(']')) {
    return {};
  }
  const std::size_t start = values.size();
  bool underflowed = false;
  do {
    skip_space();
    usual_floats(values, start + most);
    if (values.size() - start >= most) {
      return fail(ErrorCode::too_large, "the array has too many numbers; the limit is {}", most);
    }
    const Result<float> value = any_float(underflowed);
    if (!value) {
      return value.error().within(fmt::format("element {}", values.size() - start));
    }
    values.push_back(*value);
  } while (take(','));
  if (!take(']')) {
    return malformed("expected ',' or ']'");
  }
  const auto is_zero = [](float value) { return value == 0; };
  if (underflowed &&
      std::all_of(values.begin() + static_cast<std::ptrdiff_t>(start), values.end(), is_zero)) {
    return fail(ErrorCode::invalid_argument,
                "every number is too small for f32, which holds nothing below 1.4e-45");
  }
  return {};
}

}  // namespace cobble

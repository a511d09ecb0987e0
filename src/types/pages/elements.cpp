#include "types/pages/elements.hpp"

#include <cobble/page.hpp>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "types/pages/layout.hpp"

#include <algorithm>
#include <cmath>

namespace cobble::pages {
namespace {

constexpr std::uint32_t sign_bit = 0x8000'0000;
/// From here up, a value would round to infinity in `f16`; below the second, it loses precision.
constexpr float half_overflow = 65520;
constexpr float least_normal_half = 0x1p-14F;
/// A half has this many fewer bits of mantissa, and an exponent with this much less bias.
constexpr unsigned dropped_bits = 13;
constexpr std::uint32_t bias_difference = 112U << 23U;

/// To the nearest, and ties to even.
std::uint16_t to_half(float value) {
  const std::uint32_t sign = (std::bit_cast<std::uint32_t>(value) & sign_bit) >> 16U;
  const float magnitude = std::abs(value);
  if (magnitude < least_normal_half) {
    return static_cast<std::uint16_t>(sign | static_cast<int>(round_to_whole(magnitude * 0x1p24)));
  }
  const std::uint32_t bits = std::bit_cast<std::uint32_t>(magnitude) - bias_difference;
  const std::uint32_t rounded = bits + 0xfff + ((bits >> dropped_bits) & 1U);
  return static_cast<std::uint16_t>(sign | (rounded >> dropped_bits));
}

float from_half(std::uint16_t half) {
  const std::uint32_t bits = ((half & 0x8000U) << 16U) | ((half & 0x7fffU) << dropped_bits);
  return std::bit_cast<float>(bits) * 0x1p112F;
}

float from_code(std::int8_t code, float peak) {
  return static_cast<float>(code * static_cast<double>(peak) / peak_code);
}

bool is_code(float value) { return value >= -128 && value <= 127 && value == std::trunc(value); }

/// Returns the peak. A vector that a model has already quantised is kept as it is.
float store_codes(std::span<const float> values, std::span<std::int8_t> codes) {
  if (std::ranges::all_of(values, is_code)) {
    std::ranges::transform(values, codes.begin(),
                           [](float value) { return static_cast<std::int8_t>(value); });
    return peak_code;
  }
  const float peak = peak_of(values);
  const double factor = peak_code / peak;
  std::ranges::transform(values, codes.begin(), [factor](float value) {
    return static_cast<std::int8_t>(round_to_whole(value * factor));
  });
  if (!std::ranges::all_of(codes, [peak](auto code) { return is_code(from_code(code, peak)); })) {
    return peak;
  }
  // Rounding has made it look already quantised, so it must be stored that way.
  for (std::int8_t& code : codes) {
    code = static_cast<std::int8_t>(from_code(code, peak));
  }
  return peak_code;
}

Error value_error(std::span<const float> values, float limit, std::string_view rule) {
  const auto found =
      std::ranges::find_if_not(values, [limit](float value) { return std::abs(value) < limit; });
  return fail(ErrorCode::invalid_value, "element {} is {}; {}", found - values.begin(),
              std::isnan(*found) ? "NaN" : fmt::to_string(*found), rule);
}

}  // namespace

Result<void> check_dimensions(std::uint64_t dimensions) {
  if (dimensions == 0 || dimensions > max_dimensions) {
    return fail(ErrorCode::invalid_value, "a vector has 1 to {} dimensions, not {}", max_dimensions,
                dimensions);
  }
  return {};
}

Result<void> check_embedding_name(std::string_view name) {
  if (name.empty() || name.size() > max_embedding_name_bytes || !is_utf8(name)) {
    return fail(ErrorCode::invalid_value, "{} cannot name an embedding: use 1 to {} bytes of UTF-8",
                quote(name), max_embedding_name_bytes);
  }
  return {};
}

Result<void> check_vector(std::span<const float> values, VectorType type) {
  COBBLE_TRY(check_dimensions(values.size()));
  const float peak = peak_of(values);
  if (!std::isfinite(peak)) {
    return value_error(values, INFINITY, "a vector holds finite numbers");
  }
  if (type != VectorType::f16) {
    return {};
  }
  if (peak >= half_overflow) {
    return value_error(values, half_overflow, "f16 holds at most 65504; use f32 or int8");
  }
  const auto survives = [](float value) { return from_half(to_half(value)) == value; };
  if (peak < least_normal_half && !std::ranges::all_of(values, survives)) {
    return fail(ErrorCode::invalid_value,
                "the largest element is {}, and f16 cannot hold a vector that is all below {}; use "
                "f32 or int8",
                peak, least_normal_half);
  }
  return {};
}

float peak_of(std::span<const float> values) {
  // Magnitudes have the order of their bits, with NaN above all.
  std::int32_t largest = 0;
  const auto include = [&largest](auto some) {
    for (const float value : some) {
      largest = std::max(largest, std::bit_cast<std::int32_t>(value) & INT32_MAX);
    }
  };
  constexpr std::size_t block = 64;  // A loop of fixed length is vectorised.
  for (; values.size() >= block; values = values.subspan(block)) {
    include(values.first<block>());
  }
  include(values);
  return std::bit_cast<float>(largest);
}

Measures store_vector(std::span<const float> values, VectorType type, char* elements) {
  double squares = 0;
  float peak = 0;
  if (type == VectorType::f32) {
    std::memcpy(elements, values.data(), values.size_bytes());
    for (const double value : values) {
      squares += value * value;
    }
  } else if (type == VectorType::f16) {
    for (std::size_t index = 0; index < values.size(); ++index) {
      const std::uint16_t half = to_half(values[index]);
      store(elements, index, half);
      const double value = from_half(half);
      squares += value * value;
    }
  } else {
    const std::span codes(reinterpret_cast<std::int8_t*>(elements), values.size());
    peak = store_codes(values, codes);
    std::int32_t sum = 0;
    for (const std::int8_t code : codes) {
      sum += code * code;
    }
    squares = sum;
  }
  return {.norm = std::sqrt(squares), .peak = peak};
}

void load_vector(const char* elements, VectorType type, float peak, std::span<float> values) {
  if (type == VectorType::f32) {
    std::memcpy(values.data(), elements, values.size_bytes());
    return;
  }
  for (std::size_t index = 0; index < values.size(); ++index) {
    values[index] = type == VectorType::f16 ? from_half(load<std::uint16_t>(elements, index))
                                            : from_code(load<std::int8_t>(elements, index), peak);
  }
}

}  // namespace cobble::pages

// What the encoder and the reader of a page agree on. docs/pages.md describes the encoding.
#pragma once

#include <cobble/table_options.hpp>

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace cobble::pages {

static_assert(std::endian::native == std::endian::little, "vectors are read in place");

inline constexpr std::string_view magic = "CPG";
inline constexpr std::uint8_t format_version = 1;
inline constexpr std::uint8_t names_default_flag = 1;
inline constexpr std::size_t vector_alignment = 64;
/// The `int8` element that stands for a vector's peak.
inline constexpr double peak_code = 127;

constexpr std::size_t element_bytes(VectorType type) {
  switch (type) {
    case VectorType::f32: return 4;
    case VectorType::f16: return 2;
    case VectorType::int8: break;
  }
  return 1;
}

/// Of one vector's norm and, for `int8`, its peak.
constexpr std::size_t measure_bytes(VectorType type) {
  return sizeof(double) + (type == VectorType::int8 ? sizeof(float) : 0);
}

/// Element `index` of an array that need not be aligned.
template <typename Number>
Number load(const char* array, std::size_t index) {
  Number number{};
  std::memcpy(&number, array + (index * sizeof number), sizeof number);
  return number;
}

template <typename Number>
Number load(std::string_view array, std::size_t index) {
  return load<Number>(array.data() + (index * sizeof(Number)), 0);
}

template <typename Number>
void store(char* array, std::size_t index, Number number) {
  std::memcpy(array + (index * sizeof number), &number, sizeof number);
}

}  // namespace cobble::pages

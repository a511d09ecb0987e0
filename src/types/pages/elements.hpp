// One vector, between floats and its stored elements. Storing the values that were loaded gives the
// same elements again, which is what lets an export reproduce a table.
#pragma once

#include <cobble/result.hpp>
#include <cobble/table_options.hpp>

#include <cstdint>
#include <span>
#include <string_view>

namespace cobble::pages {

Result<void> check_dimensions(std::uint64_t dimensions);
Result<void> check_embedding_name(std::string_view name);
/// Fails unless `type` can hold the vector.
Result<void> check_vector(std::span<const float> values, VectorType type);

/// The largest magnitude; not finite if a value is not.
float peak_of(std::span<const float> values);
/// To the nearest, and ties to even. The magnitude must be below 2^51.
inline double round_to_whole(double value) {
  constexpr double shift = 0x1.8p52;
  return (value + shift) - shift;
}

struct Measures {
  double norm = 0;
  float peak = 0;  ///< Only for `int8`.
};

/// `values` must have passed `check_vector`.
Measures store_vector(std::span<const float> values, VectorType type, char* elements);
void load_vector(const char* elements, VectorType type, float peak, std::span<float> values);

}  // namespace cobble::pages

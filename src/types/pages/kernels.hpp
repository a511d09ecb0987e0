// Dot products of a query with many vectors, for each instruction set. All of them add in the same
// order, so every machine gives the same bits.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cobble::pages {

/// A query must be padded with zeros to a multiple of this many elements.
inline constexpr std::size_t query_padding = 128;

/// How far ahead of their reads the kernels prefetch.
inline constexpr std::size_t prefetch_bytes = 4096;

/// `count` vectors of `dimensions` stored elements each, back to back and not aligned.
struct Vectors {
  const char* elements;
  std::size_t dimensions;
  std::size_t count;
};

/// Each writes one product for each vector.
struct Kernels {
  const char* name;
  /// Sums in double precision.
  void (*f32)(const double* query, const Vectors& vectors, double* products);
  /// Sums in single precision.
  void (*f16)(const float* query, const Vectors& vectors, double* products);
  /// Exact.
  void (*int8)(const std::int16_t* query, const Vectors& vectors, double* products);
};

extern const Kernels portable_kernels;
#ifdef __x86_64__
extern const Kernels avx2_kernels;
extern const Kernels avx512_kernels;
#endif

/// Those that this processor can run, the fastest first, and then null.
const Kernels* const* usable_kernels();

}  // namespace cobble::pages

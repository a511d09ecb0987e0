// Compiled with -mavx2 -mf16c. It must include no C++ code that other files share.
#ifdef __x86_64__

#include "types/pages/kernel_logic.hpp"

#include <immintrin.h>

namespace cobble::pages {
namespace {

struct Avx2 {
  using Doubles [[gnu::vector_size(32)]] = double;
  using Floats [[gnu::vector_size(32)]] = float;
  using Sums [[gnu::vector_size(32)]] = std::int32_t;
  static constexpr std::size_t codes_at_once = 16;

  static __m128i load(const char* from) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i_u*>(from));
  }
  static Doubles from_floats(const char* from) {
    return _mm256_cvtps_pd(_mm_castsi128_ps(load(from)));
  }
  static Floats from_halves(const char* from) { return _mm256_cvtph_ps(load(from)); }
  static Sums add_products(Sums sums, const char* codes, const std::int16_t* query) {
    return sums + reinterpret_cast<Sums>(_mm256_madd_epi16(
                      _mm256_cvtepi8_epi16(load(codes)),
                      _mm256_loadu_si256(reinterpret_cast<const __m256i_u*>(query))));
  }
};

}  // namespace

constinit const Kernels avx2_kernels = KernelLogic<Avx2>::kernels("AVX2");

}  // namespace cobble::pages

#endif

// Compiled with -mavx512bw -mavx512vnni. It must include no C++ code that other files share.
#ifdef __x86_64__

#include "types/pages/kernel_logic.hpp"

#include <immintrin.h>

namespace cobble::pages {
namespace {

struct Avx512 {
  using Doubles [[gnu::vector_size(64)]] = double;
  using Floats [[gnu::vector_size(64)]] = float;
  using Sums [[gnu::vector_size(64)]] = std::int32_t;
  static constexpr std::size_t codes_at_once = 32;

  static __m256i load(const char* from) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i_u*>(from));
  }
  static Doubles from_floats(const char* from) {
    return _mm512_cvtps_pd(_mm256_castsi256_ps(load(from)));
  }
  static Floats from_halves(const char* from) { return _mm512_cvtph_ps(load(from)); }
  static Sums add_products(Sums sums, const char* codes, const std::int16_t* query) {
    return reinterpret_cast<Sums>(_mm512_dpwssd_epi32(reinterpret_cast<__m512i>(sums),
                                                      _mm512_cvtepi8_epi16(load(codes)),
                                                      _mm512_loadu_si512(query)));
  }
};

}  // namespace

constinit const Kernels avx512_kernels = KernelLogic<Avx512>::kernels("AVX-512");

}  // namespace cobble::pages

#endif

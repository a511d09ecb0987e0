// The kernels in portable code, which compilers turn into SSE2 or NEON, and the choice among all.
#include "types/pages/kernel_logic.hpp"
#include "types/pages/layout.hpp"

#include <array>

namespace cobble::pages {
namespace {

struct Portable {
  using Doubles [[gnu::vector_size(16)]] = double;
  using Floats [[gnu::vector_size(16)]] = float;
  using Sums [[gnu::vector_size(8)]] = std::int64_t;
  static constexpr std::size_t codes_at_once = 128;

  static Doubles from_floats(const char* from) {
    return Doubles{load<float>(from, 0), load<float>(from, 1)};
  }

  static Floats from_halves(const char* from) {
    using Halves [[gnu::vector_size(8)]] = std::uint16_t;
    using Words [[gnu::vector_size(16)]] = std::uint32_t;
    Halves halves;
    std::memcpy(&halves, from, sizeof halves);
    const Words words = __builtin_convertvector(halves, Words);
    const Words bits = ((words & 0x8000U) << 16U) | ((words & 0x7fffU) << 13U);
    return reinterpret_cast<Floats>(bits) * 0x1p112F;  // Corrects the exponent's bias.
  }

  static Sums add_products(Sums sums, const char* codes, const std::int16_t* query) {
    std::int32_t sum = 0;
    for (std::size_t index = 0; index < codes_at_once; ++index) {
      sum += static_cast<std::int16_t>(static_cast<std::int8_t>(codes[index])) * query[index];
    }
    return sums + sum;
  }
};

std::array<const Kernels*, 4> find_usable() {
  std::array<const Kernels*, 4> usable{};
  std::size_t count = 0;
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vnni")) {
    usable[count++] = &avx512_kernels;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("f16c")) {
    usable[count++] = &avx2_kernels;
  }
#endif
  usable[count] = &portable_kernels;
  return usable;
}

}  // namespace

constinit const Kernels portable_kernels = KernelLogic<Portable>::kernels("portable");

const Kernels* const* usable_kernels() {
  static const auto usable = find_usable();
  return usable.data();
}

}  // namespace cobble::pages

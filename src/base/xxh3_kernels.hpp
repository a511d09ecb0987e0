// XXH3, compiled for the instruction set of the file that includes this. Packaged static builds
// use SSE2 alone, at half the speed of AVX2.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <cstddef>
#include <cstdint>

namespace cobble {

struct Xxh3Kernels {
  std::uint64_t (*hash)(const void* bytes, std::size_t size);
  void (*update)(void* state, const void* bytes, std::size_t size);
};

/// Static, so that each including file has its own.
static constexpr Xxh3Kernels compiled_xxh3{
    .hash = [](const void* bytes, std::size_t size) -> std::uint64_t {
      return XXH3_64bits(bytes, size);
    },
    .update =
        [](void* state, const void* bytes, std::size_t size) {
          XXH3_64bits_update(static_cast<XXH3_state_t*>(state), bytes, size);
        }};

extern const Xxh3Kernels avx2_xxh3;

}  // namespace cobble

#include "base/hash.hpp"

#include "base/xxh3_kernels.hpp"

#include <openssl/sha.h>

namespace cobble {
namespace {

const Xxh3Kernels& best_xxh3() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    return avx2_xxh3;
  }
#endif
  return compiled_xxh3;
}

}  // namespace

std::uint64_t checksum(std::string_view bytes) {
  return best_xxh3().hash(bytes.data(), bytes.size());
}

std::uint64_t seeded_hash(std::string_view bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

struct RunningChecksum::State {
  XXH3_state_t xxh3;
};

RunningChecksum::RunningChecksum() : state_(std::make_unique<State>()) {
  XXH3_64bits_reset(&state_->xxh3);
}

RunningChecksum::~RunningChecksum() = default;

void RunningChecksum::add(std::string_view bytes) {
  best_xxh3().update(&state_->xxh3, bytes.data(), bytes.size());
}

std::uint64_t RunningChecksum::value() const { return XXH3_64bits_digest(&state_->xxh3); }

std::array<char, 32> sha256(std::string_view bytes) {
  std::array<char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

}  // namespace cobble

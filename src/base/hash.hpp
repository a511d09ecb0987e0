// Checksums and hashes. Stored data depends on `checksum` and `partition_of`: never change them.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>

namespace cobble {

/// XXH3, 64 bits.
std::uint64_t checksum(std::string_view bytes);
std::uint64_t seeded_hash(std::string_view bytes, std::uint64_t seed);

inline std::uint32_t partition_of(std::string_view key, std::uint32_t partitions) {
  return static_cast<std::uint32_t>(checksum(key) % partitions);
}

/// The `checksum` of bytes that arrive in pieces.
class RunningChecksum {
 public:
  RunningChecksum();
  ~RunningChecksum();
  void add(std::string_view bytes);
  [[nodiscard]] std::uint64_t value() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::array<char, 32> sha256(std::string_view bytes);

}  // namespace cobble

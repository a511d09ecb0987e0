#include "base/random.hpp"

#include <fmt/format.h>

#include <unistd.h>

#include <algorithm>
#include <system_error>

namespace cobble {
namespace {

std::uint64_t random_bits() {
  std::uint64_t bits = 0;
  if (::getentropy(&bits, sizeof bits) != 0) {
    throw std::system_error(errno, std::generic_category(), "getentropy");
  }
  return bits;
}

}  // namespace

std::uint64_t random_id() { return std::max<std::uint64_t>(random_bits() >> 1U, 1); }

std::string random_name() { return fmt::format("{:016x}{:016x}", random_bits(), random_bits()); }

}  // namespace cobble

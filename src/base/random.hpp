// Identifiers that no other process will pick.
#pragma once

#include <cstdint>
#include <string>

namespace cobble {

/// From 1 to 2^63 - 1, so that it fits a signed SQL integer.
std::uint64_t random_id();

/// 128 bits as 32 hex digits.
std::string random_name();

}  // namespace cobble

// The yardstick for an import: Boost.JSON's `basic_parser`, which keeps nothing.
#pragma once

#include <span>
#include <string>

namespace cobble::bench {

/// Throws unless each is one JSON value.
void parse_and_discard(std::span<const std::string> lines);

}  // namespace cobble::bench

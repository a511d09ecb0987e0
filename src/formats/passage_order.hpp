// Puts the passages of one page in the order of a field.
#pragma once

#include "formats/passage_line.hpp"

#include <span>

namespace cobble {

/// Numbers go by value. Texts go naturally, so that "p2" comes before "p10". Equals stay as they
/// are. Fails for cells that may be either and whose two orders differ, like 1.9 and 1.10.
Result<void> sort_passages(std::span<PassageLine> lines);

}  // namespace cobble

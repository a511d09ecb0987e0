// A vector that a program has printed into one cell or string.
#pragma once

#include <cobble/result.hpp>

#include <string_view>
#include <vector>

namespace cobble {

/// Replaces `values`. Takes JSON's and Python's [1, 0.5] and (1, 0.5), PostgreSQL's {1,0.5}, and
/// NumPy's [1. 0.5].
Result<void> parse_number_list(std::string_view list, std::vector<float>& values);

}  // namespace cobble

// Parses a time by a `strptime`-style format, in the C locale.
#pragma once

#include "base/time_text.hpp"

#include <optional>
#include <string_view>

namespace cobble {

/// Returns nothing unless all of `text` matches `format` and names an existing time from the year
/// 100 on. `%S` may have a fraction. A zone name other than UTC needs an offset (`%z`) too.
std::optional<Microtime> parse_formatted_time(std::string_view text, std::string_view format);

/// The microseconds that the digits after a decimal point stand for. Further digits are dropped.
std::chrono::microseconds parse_fraction(std::string_view digits);

}  // namespace cobble

// Times as people write them.
#pragma once

#include <cobble/result.hpp>

#include <chrono>
#include <string>
#include <string_view>

namespace cobble {

using Microtime = std::chrono::sys_time<std::chrono::microseconds>;

/// From the year 0 to the year 9999.
inline constexpr Microtime earliest_time{std::chrono::seconds(-62'167'219'200)};
inline constexpr Microtime latest_time{std::chrono::microseconds(253'402'300'799'999'999)};

/// With no `format`: RFC 3339, a date that begins with its year, or an epoch number whose unit
/// its size shows. A format is "s", "ms", "us" or "ns", or one as for `strptime`. With no zone a
/// time is UTC, and digits beyond microseconds are dropped.
Result<Microtime> parse_time(std::string_view text, std::string_view format = {});

/// RFC 3339 in UTC, with no, three or six decimals.
void append_time(std::string& out, Microtime time);
std::string time_text(Microtime time);

}  // namespace cobble

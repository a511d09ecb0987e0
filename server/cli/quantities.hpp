// Numbers as people write them in options.
#pragma once

#include <cobble/result.hpp>

#include <chrono>
#include <cstdint>
#include <string_view>
#include <vector>

namespace cobble::cli {

Error usage_error(std::string message);

Result<bool> parse_switch(std::string_view text);
Result<std::uint32_t> parse_count(std::string_view text, std::uint32_t least, std::uint32_t most);
/// "512MiB", "1.5G" and "2GB" count in powers of 1,024, 1,024 and 1,000. A bare number is bytes.
Result<std::uint64_t> parse_size(std::string_view text);
/// "500ms", "30s", "5m", "12h" or "7d". Only 0 needs no unit.
Result<std::chrono::milliseconds> parse_duration(std::string_view text);

/// A number that is not negative: "2.5" or "1e6".
Result<double> parse_amount(std::string_view text);
/// From 0 to 1: "0.05" or "5%".
Result<double> parse_share(std::string_view text);
/// Names with commas between them.
Result<std::vector<std::string>> parse_list(std::string_view text);

}  // namespace cobble::cli

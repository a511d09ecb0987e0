#include "cli/quantities.hpp"

#include <cobble/protocol.hpp>

#include <fmt/format.h>
#include <strings.h>

#include <array>
#include <charconv>
#include <cmath>
#include <span>

namespace cobble::cli {
namespace {

struct Unit {
  const char* name;
  double factor;
};

constexpr auto size_units = std::to_array<Unit>({{"", 1},
                                                 {"B", 1},
                                                 {"K", 0x1p10},
                                                 {"KiB", 0x1p10},
                                                 {"KB", 1e3},
                                                 {"M", 0x1p20},
                                                 {"MiB", 0x1p20},
                                                 {"MB", 1e6},
                                                 {"G", 0x1p30},
                                                 {"GiB", 0x1p30},
                                                 {"GB", 1e9},
                                                 {"T", 0x1p40},
                                                 {"TiB", 0x1p40},
                                                 {"TB", 1e12}});

constexpr auto time_units = std::to_array<Unit>(
    {{"ms", 1}, {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}});

std::optional<std::uint64_t> parse_scaled(std::string_view text, std::span<const Unit> units,
                                          double most) {
  double number = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  const std::string name(end != text.end() && *end == ' ' ? end + 1 : end, text.end());
  for (const Unit& unit : units) {
    const double amount = number * unit.factor;
    if (error == std::errc() && ::strcasecmp(name.c_str(), unit.name) == 0 && amount >= 0 &&
        amount <= most) {
      return std::llround(amount);
    }
  }
  return std::nullopt;
}

Error expected(std::string_view what, std::string_view text) {
  return usage_error(fmt::format("expected {}, but found {}", what, protocol::quoted(text)));
}

}  // namespace

Error usage_error(std::string message) {
  return {.code = ErrorCode::invalid_argument, .message = std::move(message)};
}

Result<bool> parse_switch(std::string_view text) {
  constexpr std::array words{"false", "true", "0", "1", "no", "yes", "off", "on"};
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (::strcasecmp(std::string(text).c_str(), words[index]) == 0) {
      return index % 2 == 1;
    }
  }
  return expected("true or false", text);
}

Result<std::uint32_t> parse_count(std::string_view text, std::uint32_t least, std::uint32_t most) {
  std::uint32_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc() || end != text.end() || count < least || count > most) {
    return expected(fmt::format("a whole number from {} to {}", least, most), text);
  }
  return count;
}

Result<std::uint64_t> parse_size(std::string_view text) {
  if (const auto bytes = parse_scaled(text, size_units, 0x1p50)) {
    return *bytes;
  }
  return expected("a size such as 512MiB or 2GB, up to 1024TiB", text);
}

Result<std::chrono::milliseconds> parse_duration(std::string_view text) {
  constexpr double century = 36'500.0 * 86'400'000;
  if (const auto count = text == "0" ? 0 : parse_scaled(text, time_units, century)) {
    return std::chrono::milliseconds(*count);
  }
  return expected("a time such as 500ms, 30s, 5m, 12h or 7d, up to 36500d", text);
}

Result<double> parse_amount(std::string_view text) {
  double amount = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), amount);
  if (error == std::errc() && end == text.end() && amount >= 0 && amount <= 1e18) {
    return amount;
  }
  return expected("a number such as 2.5 or 1e6", text);
}

Result<double> parse_share(std::string_view text) {
  const double whole = text.ends_with('%') ? 100 : 1;
  if (const auto share = parse_amount(text.substr(0, text.size() - (whole > 1 ? 1 : 0)));
      share && *share <= whole) {
    return *share / whole;
  }
  return usage_error(protocol::quoted(text) + " is not a share from 0 to 1, such as 0.05 or 5%");
}

Result<std::vector<std::string>> parse_list(std::string_view text) {
  std::vector<std::string> names;
  while (!text.empty()) {
    const std::size_t comma = std::min(text.find(','), text.size());
    names.emplace_back(text.substr(0, comma));
    text.remove_prefix(std::min(comma + 1, text.size()));
  }
  return names;
}

}  // namespace cobble::cli

#include "formats/passage_order.hpp"

#include "base/ascii.hpp"
#include "base/errors.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

namespace cobble {
namespace {

/// Removes the leading digits, and gives them without the zeros in front.
std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

bool naturally_before(const PassageLine& first, const PassageLine& second) {
  std::string_view left = first.order;
  std::string_view right = second.order;
  while (!left.empty() && !right.empty()) {
    if (is_digit(left[0]) && is_digit(right[0])) {
      const std::string_view one = take_digits(left);
      const std::string_view other = take_digits(right);
      if (one != other) {
        return std::pair(one.size(), one) < std::pair(other.size(), other);
      }
    } else if (left[0] != right[0]) {
      break;
    } else {
      left.remove_prefix(1);
      right.remove_prefix(1);
    }
  }
  return left < right;
}

std::optional<double> number_of(const PassageLine& line) {
  double number = 0;
  const char* const end = line.order.data() + line.order.size();
  const auto [stop, error] = std::from_chars(line.order.data(), end, number);
  const bool whole = error == std::errc() && stop == end && std::isfinite(number);
  return whole && line.order_kind != OrderKind::text ? std::optional(number) : std::nullopt;
}

bool is_smaller(const PassageLine& first, const PassageLine& second) {
  const double left = *number_of(first);
  const double right = *number_of(second);
  if (left != right || left < 0x1p53) {
    return left < right;
  }
  return naturally_before(first, second);  // Integers that a double cannot tell apart.
}

/// As a section number, "1.10" would follow "1.9"; "1.0" and "2.0" are the same either way.
bool is_doubtful(const PassageLine& first, const PassageLine& second) {
  const auto is_dotted = [](const PassageLine& line) {
    return line.order_kind == OrderKind::cell && line.order.contains('.') &&
           line.order.find_first_not_of("0123456789.") == std::string::npos;
  };
  return is_dotted(first) && is_dotted(second) && naturally_before(second, first);
}

}  // namespace

Result<void> sort_passages(std::span<PassageLine> lines) {
  if (!std::ranges::all_of(lines, [](const auto& line) { return number_of(line).has_value(); })) {
    std::ranges::stable_sort(lines, naturally_before);
    return {};
  }
  std::ranges::stable_sort(lines, is_smaller);
  if (const auto pair = std::ranges::adjacent_find(lines, is_doubtful); pair != lines.end()) {
    return fail(ErrorCode::invalid_value,
                "it is ambiguous whether --order puts {} before {} as a number, or after it as a "
                "section; give them equally many digits after the point",
                quote(pair[0].order), quote(pair[1].order));
  }
  return {};
}

}  // namespace cobble

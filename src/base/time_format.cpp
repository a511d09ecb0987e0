// `std::chrono::from_stream` does the parsing. The rest of this file avoids the cases in which
// libstdc++ 16 returns a wrong time for it; tests/base/time_format_test.cpp has one of each.
#include "base/time_format.hpp"

#include "base/ascii.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <ctime>
#include <spanstream>
#include <string>
#include <utility>
#include <vector>

namespace cobble {
namespace {

namespace chrono = std::chrono;

/// A format with only single-field conversions. `%R` and `%T` would accept minute 60, and the
/// locale's conversions no fraction.
struct ExpandedFormat {
  explicit ExpandedFormat(std::string_view format) { append_format(format); }

  [[nodiscard]] bool has_any_of(std::string_view letters) const {
    return conversions.find_first_of(letters) != std::string::npos;
  }

  std::string text;
  std::string conversions;                                 ///< The letter of each.
  std::vector<std::pair<std::size_t, std::size_t>> spans;  ///< Of each conversion in `text`.
  bool has_width = false;

 private:
  void append_format(std::string_view format) {
    for (std::size_t offset = 0; offset < format.size(); ++offset) {
      const std::size_t end = format[offset] == '%'
                                  ? format.find_first_not_of("0123456789EO", offset + 1)
                                  : std::string_view::npos;
      if (end == std::string_view::npos) {
        text += format[offset];
      } else {
        append_conversion(format.substr(offset + 1, end - offset - 1), format[end]);
        offset = end;
      }
    }
  }

  void append_conversion(std::string_view modifiers, char conversion) {
    switch (conversion) {
      case 'c': append_format("%a %b %e %T %Y"); return;
      case 'D': append_format("%m/%d/%y"); return;
      case 'F': append_format("%Y-%m-%d"); return;
      case 'r': append_format("%I:%M:%S %p"); return;
      case 'R': append_format("%H:%M"); return;
      case 'T':
      case 'X': append_format("%H:%M:%S"); return;
      case 'x': append_format("%D"); return;
      case 'S': modifiers = {}; break;  // Its width would count the fraction, which is removed.
      default: break;
    }
    const std::size_t begin = text.size();
    has_width |= std::ranges::any_of(modifiers, is_digit);
    text += '%';
    // In the C locale, E and O change only `%z`.
    text += conversion == 'z' ? modifiers : modifiers.substr(0, modifiers.find_first_of("EO"));
    text += conversion;
    conversions += conversion;
    spans.emplace_back(begin, text.size());
  }
};

struct Zone {
  static constexpr auto no_offset = chrono::minutes::min();

  std::string name;
  chrono::minutes offset = no_offset;
};

std::ispanstream open_stream(std::string_view text) {
  std::ispanstream stream(text);
  stream.imbue(std::locale::classic());
  return stream;
}

template <typename Value>
std::optional<Value> parse_as(std::string_view text, const std::string& format, Zone& zone) {
  std::ispanstream stream = open_stream(text);
  Value value{};
  chrono::from_stream(stream, format.c_str(), value, &zone.name, &zone.offset);
  return stream && stream.peek() == EOF ? std::optional(value) : std::nullopt;
}

/// The offset in `text` after what matches `format_prefix`.
std::size_t get_offset_after(std::string_view text, const std::string& format_prefix) {
  std::ispanstream stream = open_stream(text);
  chrono::seconds ignored{};
  chrono::from_stream(stream, format_prefix.c_str(), ignored);
  return text.size() - stream.rdbuf()->in_avail();
}

/// The part of `text` that matches the conversion at `index` of `format`.
std::string_view get_field(std::string_view text, const ExpandedFormat& format, std::size_t index) {
  const auto [begin, end] = format.spans[index];
  text = text.substr(0, get_offset_after(text, format.text.substr(0, end)));
  text.remove_prefix(std::min(text.size(), get_offset_after(text, format.text.substr(0, begin))));
  return text;
}

int parse_number(std::string_view text) {
  int number = -1;
  text = trim(text);
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

/// Whether each date field of `text` describes `time`. `from_stream` ignores a redundant field, and
/// truncates a wide year.
bool check_date_fields(std::string_view text, const ExpandedFormat& format,
                       chrono::local_seconds time) {
  const auto is_date_field = [](char letter) {
    return std::string_view("YyGgmbBhdejUWV").contains(letter);
  };
  if (!format.has_width && std::ranges::count_if(format.conversions, is_date_field) <=
                               (format.has_any_of("jUWV") ? 2 : 3)) {
    return true;
  }
  const std::time_t seconds = time.time_since_epoch().count();
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  for (std::size_t index = 0; index < format.conversions.size(); ++index) {
    const char conversion = format.conversions[index];
    if (!is_date_field(conversion)) {
      continue;
    }
    const std::string_view field = get_field(text, format, index);
    if (std::string_view("bBh").contains(conversion)) {
      Zone zone;
      if (parse_as<chrono::month>(field, "%b", zone) != chrono::month(parts.tm_mon + 1)) {
        return false;
      }
      continue;
    }
    std::array<char, 16> expected{};
    std::strftime(expected.data(), expected.size(), std::string{'%', conversion}.c_str(), &parts);
    if (parse_number(field) != parse_number(expected.data())) {
      return false;
    }
  }
  return true;
}

/// Removes the fraction of the seconds from `text`, and returns it. With a fractional type,
/// `from_stream` would accept seconds up to 99.
chrono::microseconds extract_fraction(std::string& text, const ExpandedFormat& format) {
  if (!format.has_any_of("S") || !text.contains('.')) {
    return {};
  }
  const auto point =
      text.begin() +
      static_cast<std::ptrdiff_t>(get_offset_after(
          text, format.text.substr(0, format.spans[format.conversions.rfind('S')].second)));
  if (point == text.end() || *point != '.') {
    return {};
  }
  const auto end = std::find_if_not(point + 1, text.end(), is_digit);
  const chrono::microseconds fraction = parse_fraction({point + 1, end});
  text.erase(point, end);
  return fraction;
}

/// Parses a date of a year, a `%W` week and a weekday, which `from_stream` overflows on Sundays.
std::optional<chrono::local_seconds> parse_monday_week_date(const std::string& text,
                                                            const ExpandedFormat& format,
                                                            Zone& zone) {
  // A day of the year overrides the week, so this is the time of day on January 1.
  const auto time = parse_as<chrono::local_seconds>("001" + text, "%j" + format.text, zone);
  const auto weekday = parse_as<chrono::weekday>(text, format.text, zone);
  if (!time || !weekday) {
    return std::nullopt;
  }
  const int week = parse_number(get_field(text, format, format.conversions.rfind('W')));
  const auto first_day = chrono::floor<chrono::days>(*time);
  const chrono::days elapsed = (chrono::Monday - chrono::weekday(first_day)) +
                               chrono::weeks(week - 1) + (*weekday - chrono::Monday);
  const bool is_in_year = chrono::year_month_day(first_day + elapsed).year() ==
                          chrono::year_month_day(first_day).year();
  return is_in_year ? std::optional(*time + elapsed) : std::nullopt;
}

std::optional<chrono::local_seconds> parse_local_time(const std::string& text,
                                                      const ExpandedFormat& format, Zone& zone) {
  if (format.has_any_of("W") && !format.has_any_of("dej")) {
    return parse_monday_week_date(text, format, zone);
  }
  // `%g` must read 69 to 99 as 19xx, as `%y` does.
  if (format.has_any_of("g") && !format.has_any_of("C")) {
    const auto time = parse_as<chrono::local_seconds>("19" + text, "%C" + format.text, zone);
    if (time >= chrono::local_days(chrono::year(1968) / chrono::December / 30)) {
      return time;
    }
  }
  return parse_as<chrono::local_seconds>(text, format.text, zone);
}

}  // namespace

chrono::microseconds parse_fraction(std::string_view digits) {
  int value = 0;
  for (std::size_t index = 0; index < 6; ++index) {
    value = (value * 10) + (index < digits.size() ? digits[index] - '0' : 0);
  }
  return chrono::microseconds(value);
}

std::optional<Microtime> parse_formatted_time(std::string_view text, std::string_view format) {
  const ExpandedFormat expanded(format);
  std::string text_without_fraction(text);
  const chrono::microseconds fraction = extract_fraction(text_without_fraction, expanded);

  Zone zone;
  const auto local = parse_local_time(text_without_fraction, expanded, zone);
  // `%Y` would take 27 for a year.
  if (!local || *local < chrono::local_days(chrono::year(100) / chrono::January / 1)) {
    return std::nullopt;
  }
  if (!check_date_fields(text_without_fraction, expanded, *local)) {
    return std::nullopt;
  }
  if (expanded.has_any_of("aAuw") &&
      parse_as<chrono::weekday>(text_without_fraction, expanded.text, zone) !=
          chrono::weekday(chrono::floor<chrono::days>(*local))) {
    return std::nullopt;
  }
  if (zone.offset == Zone::no_offset) {
    // The name of a zone does not determine its offset.
    if (!zone.name.empty() && zone.name != "UTC" && zone.name != "GMT" && zone.name != "Z") {
      return std::nullopt;
    }
    zone.offset = {};
  }
  return Microtime(local->time_since_epoch() - zone.offset + fraction);
}

}  // namespace cobble

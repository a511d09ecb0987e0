#include "base/time_text.hpp"

#include "base/ascii.hpp"
#include "base/errors.hpp"
#include "base/time_format.hpp"

#include <array>
#include <charconv>
#include <optional>

namespace cobble {
namespace {

using std::chrono::microseconds;

constexpr std::string_view digits = "0123456789";

/// Parses the usual formats. `std::chrono::from_stream` would be most of the cost of an import.
class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : rest_(text) {}

  std::optional<Microtime> year_first() {
    const int year = number(4, 4);
    const char mark = rest_.empty() ? '\0' : rest_.front();
    require("-/.");
    const auto month = static_cast<unsigned>(number(1, 2));
    require({&mark, 1});
    const auto day = static_cast<unsigned>(number(1, 2));
    const std::chrono::year_month_day date(std::chrono::year(year), std::chrono::month{month},
                                           std::chrono::day{day});
    Microtime time = std::chrono::sys_days(date);
    if (take("Tt ")) {
      time += time_of_day();
      time -= zone();
    }
    return ok_ && date.ok() && rest_.empty() ? std::optional(time) : std::nullopt;
  }

  /// Of a second, after the decimal mark.
  microseconds fraction() {
    const std::string_view all = {rest_.begin(), std::ranges::find_if_not(rest_, is_digit)};
    ok_ = ok_ && !all.empty();
    rest_.remove_prefix(all.size());
    return parse_fraction(all);
  }

 private:
  bool take(std::string_view any_of) {
    const bool there = !rest_.empty() && std::ranges::count(any_of, rest_.front()) > 0;
    rest_.remove_prefix(there ? 1 : 0);
    return there;
  }

  void require(std::string_view any_of) { ok_ = take(any_of) && ok_; }

  int number(std::size_t least, std::size_t most, int highest = 9999) {
    int value = 0;
    std::size_t count = 0;
    for (; count < std::min(most, rest_.size()) && is_digit(rest_[count]); ++count) {
      value = (value * 10) + (rest_[count] - '0');
    }
    rest_.remove_prefix(count);
    ok_ = ok_ && count >= least && value <= highest;
    return value;
  }

  microseconds time_of_day() {
    microseconds time = std::chrono::hours(number(1, 2, 23));
    require(":");
    time += std::chrono::minutes(number(2, 2, 59));
    if (take(":")) {
      time += std::chrono::seconds(number(2, 2, 60));
      time += take(".,") ? fraction() : microseconds(0);
    }
    return time;
  }

  std::chrono::minutes zone() {
    take(" ");
    if (rest_ == "Z" || rest_ == "z" || rest_ == "UTC" || rest_ == "GMT" || rest_.empty()) {
      rest_ = {};
      return {};
    }
    const int sign = rest_.front() == '-' ? -1 : 1;
    require("+-");
    std::chrono::minutes offset = std::chrono::hours(number(2, 2, 23));
    offset += std::chrono::minutes(take(":") || !rest_.empty() ? number(2, 2, 59) : 0);
    return sign * offset;
  }

  std::string_view rest_;
  bool ok_ = true;
};

struct EpochUnit {
  std::string_view name;
  std::int64_t per_second;
  std::size_t digits;  // From 2001 to 2286; with one fewer, from 1973.
};
constexpr std::array<EpochUnit, 4> epoch_units{
    {{"s", 1, 10}, {"ms", 1'000, 13}, {"us", 1'000'000, 16}, {"ns", 1'000'000'000, 19}}};

bool is_number(std::string_view text) {
  const std::string_view size = text.substr(text.starts_with('-') ? 1 : 0);
  return !size.empty() && size.find_first_not_of("0123456789.") == std::string_view::npos &&
         std::ranges::count(size, '.') <= 1 && size.front() != '.' && size.back() != '.';
}

std::optional<Microtime> from_epoch(std::string_view text, const EpochUnit& unit) {
  std::int64_t whole = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), whole);
  if (!is_number(text) || error != std::errc() ||
      std::abs(whole / unit.per_second) > INT64_MAX / 2'000'000) {
    return std::nullopt;
  }
  const microseconds part =
      end == text.end() ? microseconds(0) : TimeScanner({end + 1, text.end()}).fraction();
  return Microtime(std::chrono::seconds(whole / unit.per_second)) +
         (microseconds(whole % unit.per_second * 1'000'000) +
          (text.starts_with('-') ? -part : part)) /
             unit.per_second;
}

std::optional<Microtime> from_format(std::string_view text, std::string_view format) {
  if (const auto* const unit =
          std::ranges::find(epoch_units, format == "%s" ? "s" : format, &EpochUnit::name);
      unit != epoch_units.end()) {
    return from_epoch(text, *unit);
  }
  return parse_formatted_time(text, format);
}

Result<Microtime> guess(std::string_view text) {
  if (const auto time = TimeScanner(text).year_first()) {
    return *time;
  }
  if (is_number(text)) {
    const std::size_t size = std::min(text.find('.'), text.size());
    for (const EpochUnit& unit : epoch_units) {
      const bool fits = (size == unit.digits || size + 1 == unit.digits) && text.front() > '0';
      if (const auto time = fits ? from_epoch(text, unit) : std::nullopt) {
        return *time;
      }
    }
    return fail(ErrorCode::invalid_value,
                "the time {} is ambiguous: its size does not show its unit; write it as RFC 3339, "
                "or in an import give --time-format s, ms, us, ns or a format such as %Y%m%d",
                quote(text));
  }
  if (const std::size_t lead = text.find_first_not_of(digits);
      (lead == 1 || lead == 2) && text.find_first_of(digits, lead) == lead + 1) {
    return fail(ErrorCode::invalid_value,
                "the time {} is ambiguous: the day or the month may come first; write it as RFC "
                "3339, or in an import give a --time-format such as %d/%m/%Y",
                quote(text));
  }
  return fail(ErrorCode::invalid_value,
              "{} is not a time such as 2027-01-31T12:00:00Z; an import takes others with "
              "--time-format",
              quote(text));
}

void put_digits(char* out, std::size_t width, std::int64_t value) {
  for (; width > 0; value /= 10) {
    out[--width] = static_cast<char>('0' + (value % 10));
  }
}

}  // namespace

Result<Microtime> parse_time(std::string_view text, std::string_view format) {
  text = trim(text);
  const auto formatted = format.empty() ? std::nullopt : from_format(text, format);
  if (!format.empty() && !formatted) {
    return fail(ErrorCode::invalid_value, "the time {} does not have the format {}", quote(text),
                quote(format));
  }
  COBBLE_ASSIGN(const Microtime time, formatted ? *formatted : guess(text));
  if (time < earliest_time || time > latest_time) {
    return fail(ErrorCode::invalid_value, "the time {} is not within the years 0 to 9999",
                quote(text));
  }
  return time;
}

void append_time(std::string& out, Microtime time) {
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::int64_t seconds = (time - day).count() / 1'000'000;
  const std::int64_t fraction = (time - day).count() % 1'000'000;
  std::array text = std::to_array("0000-00-00T00:00:00.000000Z");
  put_digits(text.data(), 4, static_cast<int>(date.year()));
  put_digits(&text[5], 2, static_cast<unsigned>(date.month()));
  put_digits(&text[8], 2, static_cast<unsigned>(date.day()));
  put_digits(&text[11], 2, seconds / 3600);
  put_digits(&text[14], 2, seconds / 60 % 60);
  put_digits(&text[17], 2, seconds % 60);
  put_digits(&text[20], 6, fraction);
  std::size_t size = fraction % 1000 == 0 ? 23 : 26;
  size = fraction == 0 ? 19 : size;
  text[size] = 'Z';
  out.append(text.data(), size + 1);
}

std::string time_text(Microtime time) {
  std::string text;
  append_time(text, time);
  return text;
}

}  // namespace cobble

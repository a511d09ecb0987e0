#include "base/time_format.hpp"

#include "support/test.hpp"

#include <array>
#include <ctime>
#include <random>

namespace cobble::test {
namespace {

std::string normalize_time(std::string_view text, std::string_view format) {
  const auto time = parse_formatted_time(text, format);
  return time ? time_text(*time) : "rejected";
}

}  // namespace

TEST_CASE("a time that strftime printed parses back with the same format") {
  const char* const format =
      GENERATE("%F %T", "%Y%m%d%H%M%S", "%c", "%Ec", "%x %X", "%D %r", "%a, %d %b %Y %T %Z",
               "%A %B %e %Y %R:%S", "%d/%b/%Y:%H:%M:%S %z", "%p %I.%M.%S %d.%m.%Y", "%C%y-%j %T",
               "%EY-%Om-%Od %OH:%OM:%OS", "%G-W%V-%u %T", "%g %V %a %T", "%Y %U %w %T",
               "%Y %W %u %T", "%T %a %y%W", "%F week %W %a %T", "%F %% %T");
  std::mt19937 random(1);
  for (int iteration = 0; iteration < 500; ++iteration) {
    const auto seconds = static_cast<std::time_t>(random() % 3'000'000'000U);
    std::tm fields{};
    ::gmtime_r(&seconds, &fields);
    std::array<char, 100> text{};
    std::strftime(text.data(), text.size(), format, &fields);
    CAPTURE(format, text.data());
    REQUIRE(normalize_time(text.data(), format) ==
            time_text(Microtime(std::chrono::seconds(seconds))));
  }
}

TEST_CASE("formatted seconds may have one digit or a fraction") {
  CHECK(normalize_time("2027-01-02 3:4:5", "%F %T") == "2027-01-02T03:04:05Z");
  CHECK(normalize_time("2027-01-02 03:04:05.1234569", "%F %T") == "2027-01-02T03:04:05.123456Z");
  CHECK(normalize_time("02.01.2027 03.04.05.25", "%d.%m.%Y %H.%M.%S") ==
        "2027-01-02T03:04:05.250Z");
  CHECK(normalize_time("03:04:05 02.01.2027", "%T %d.%m.%Y") == "2027-01-02T03:04:05Z");
  CHECK(normalize_time("Sat Jan  2 03:04:05.5 2027", "%c") == "2027-01-02T03:04:05.500Z");
  CHECK(normalize_time("01/02/27 03:04:05.5 PM", "%x %r") == "2027-01-02T15:04:05.500Z");
  CHECK(normalize_time("2027-01-02T03:04:05.5+05:30", "%FT%T%Ez") == "2027-01-01T21:34:05.500Z");
}

TEST_CASE("a time format may give widths and redundant fields") {
  CHECK(normalize_time("2027 51", "%Y %1W%u") == "2027-02-01T00:00:00Z");
  CHECK(normalize_time("2027-01-02 03:04:05.123", "%F %H:%M:%6S") == "2027-01-02T03:04:05.123Z");
  CHECK(normalize_time("20270102", "%4Y%2m%2d") == "2027-01-02T00:00:00Z");
  CHECK(normalize_time("02/01/2027 January 002", "%d/%m/%Y %B %j") == "2027-01-02T00:00:00Z");
}

TEST_CASE("week dates reach both ends of a year and no further") {
  CHECK(normalize_time("2027 00 Sun", "%Y %W %a") == "2027-01-03T00:00:00Z");
  CHECK(normalize_time("2028 52 Sun", "%Y %W %a") == "2028-12-31T00:00:00Z");
  CHECK(normalize_time("2027 00 Mon", "%Y %W %a") == "rejected");
  CHECK(normalize_time("2027 52 Sun", "%Y %W %a") == "rejected");
  CHECK(normalize_time("69 01 1", "%g %V %u") == "1968-12-30T00:00:00Z");
  CHECK(normalize_time("68 52 7", "%g %V %u") == "2068-12-30T00:00:00Z");
}

TEST_CASE("a formatted time with an impossible or contradictory field is rejected") {
  CHECK(normalize_time("2027-01-02 03:04:70", "%F %T") == "rejected");
  CHECK(normalize_time("2027-01-02 03:04:70.5", "%F %T") == "rejected");
  CHECK(normalize_time("2027-01-02 03:60:05", "%F %T") == "rejected");
  CHECK(normalize_time("2027-01-02 03:60", "%F %R") == "rejected");
  CHECK(normalize_time("2027-01-02 24:00", "%F %R") == "rejected");
  CHECK(normalize_time("2027-02-29", "%F") == "rejected");
  CHECK(normalize_time("2027-366", "%Y-%j") == "rejected");
  CHECK(normalize_time("Sun 2027-01-02", "%a %F") == "rejected");
  CHECK(normalize_time("2027-01-02 100", "%F %j") == "rejected");
  CHECK(normalize_time("2027-01-02 28", "%F %y") == "rejected");
  CHECK(normalize_time("2027-01-02 week 30", "%F week %V") == "rejected");
  CHECK(normalize_time("2027 032 03", "%Y %j %m") == "rejected");
  CHECK(normalize_time("2027 06 05 1", "%Y %m %W %u") == "rejected");
  CHECK(normalize_time("02/01/2027 Mar", "%d/%m/%Y %b") == "rejected");
  CHECK(normalize_time("67563-01-02", "%5Y-%m-%d") == "rejected");
  CHECK(normalize_time("2027-01-02 and more", "%F") == "rejected");
  CHECK(normalize_time("2027-01-02", "%F%") == "rejected");
}

}  // namespace cobble::test

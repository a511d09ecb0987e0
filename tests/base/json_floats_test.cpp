#include "base/json.hpp"
#include "support/test.hpp"

#include <bit>
#include <charconv>
#include <cmath>
#include <random>

namespace cobble::test {
namespace {

Result<std::vector<float>> parse(std::string_view text, std::size_t most = 1'000'000) {
  std::vector<float> values;
  JsonReader json(text);
  COBBLE_TRY(json.floats(values, most));
  COBBLE_TRY(json.finish());
  return values;
}

/// Far enough from the end that the fast way meets it.
std::string amid_others(std::string_view number) {
  return "[0.5," + std::string(number) + ",0.5,0.5,0.5,0.5,0.5,0.5,0.5" + std::string(80, ' ') +
         ']';
}

std::string printed(auto... arguments) {
  std::array<char, 400> text{};
  return {text.data(), std::to_chars(text.begin(), text.end(), arguments...).ptr};
}

}  // namespace

TEST_CASE("floats are rounded as strtof rounds them, also next to a tie") {
  std::mt19937_64 random(1);
  std::vector<std::string> numbers{"0", "-0", "-0.0", "1e-45", "1e-60", "3.4028235e38", "16777217"};
  for (int round = 0; round < 20'000; ++round) {
    const float any = std::bit_cast<float>(static_cast<std::uint32_t>(random() % 0x7f80'0000));
    const float usual = std::ldexp(std::uniform_real_distribution<float>(-10, 10)(random),
                                   -static_cast<int>(random() % 12));
    const double tie = (double{usual} + std::nextafter(usual, 11.0F)) / 2;
    // The fast way takes only runs of usual numbers.
    numbers.insert(numbers.end(),
                   {printed(round % 4 == 0 ? any : usual / 3), printed(usual),
                    printed(double{usual}), printed(tie),
                    printed(tie, std::chars_format::fixed, 1 + static_cast<int>(random() % 30))});
  }
  std::string text;
  for (const std::string& number : numbers) {
    text.append(text.empty() ? "[" : std::array{",", ",", ", ", " ,\n "}[random() % 4]) += number;
  }
  const std::vector<float> values = parse(text + ']').value();
  REQUIRE(values.size() == numbers.size());
  std::vector<std::string> wrong;
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (std::bit_cast<std::uint32_t>(values[index]) !=
        std::bit_cast<std::uint32_t>(std::strtof(numbers[index].c_str(), nullptr))) {
      wrong.push_back(numbers[index]);
    }
  }
  CAPTURE(wrong);
  CHECK(wrong.empty());
}

TEST_CASE("an array of floats is held to JSON's grammar and to its limits") {
  for (const char* bad :
       {"01.5", "1.", ".5", "+1.5", "-", "1.5e", "1.5.5", "0.5x", "", "1 2", "--1.5", "0.5\xb5",
        "0x1p3", "null", "[0.5]", "1e39", "-1e99999999999999999999"}) {
    CAPTURE(bad);
    CHECK_FALSE(parse(amid_others(bad)).ok());
  }
  CHECK(parse(amid_others("1e-99999999999999999999")).value()[1] == 0);
  CHECK_FALSE(parse("[0.5,").ok());
  CHECK(parse(amid_others("0.5"), 9).ok());
  check_error(parse(amid_others("0.5"), 8), ErrorCode::too_large, "the limit is 8");
}

}  // namespace cobble::test

#include <cobble/keys.hpp>
#include <cobble/limits.hpp>

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "support/test.hpp"

#include <boost/json/parse.hpp>

#include <random>

namespace cobble::test {

using namespace std::string_view_literals;

TEST_CASE("hashes that stored data depends on never change") {
  CHECK(checksum("") == 0x2d06800538d394c2);                     // From xxHash's own test vectors.
  CHECK(page_key("abc") == "ba7816bf8f01cfea414140de5dae2223");  // From FIPS 180.

  const std::string bytes = random_bytes(100'000, 1);
  RunningChecksum running;
  running.add(bytes.substr(0, 777));
  running.add(bytes.substr(777));
  CHECK(running.value() == checksum(bytes));
  CHECK(seeded_hash(bytes, 0) == checksum(bytes));  // The plain and the AVX2 code agree.
}

TEST_CASE("keys of any bytes survive hex and base64") {
  for (const KeyEncoding encoding : {KeyEncoding::hex, KeyEncoding::base64}) {
    for (std::size_t size = 0; size < 20; ++size) {
      const std::string key = random_bytes(size, size);
      CHECK(decode_key(encode_key(key, encoding), encoding).value() == key);
    }
  }
  CHECK(encode_key("\0\xff"sv, KeyEncoding::hex) == "00ff");
  CHECK(encode_key("\xff\xfe\xfd granite \xfb\xef", KeyEncoding::base64) == "//79IGdyYW5pdGUg++8=");
  CHECK(decode_key("YQ", KeyEncoding::base64).value() == "a");
  for (const auto text : {"0", "0g"}) {
    check_error(decode_key(text, KeyEncoding::hex), ErrorCode::invalid_key, "hex");
  }
  for (const auto text : {"Y", "Y Q==", "YQ==YQ==", "YQ=", "====", "YQ-_"}) {
    check_error(decode_key(text, KeyEncoding::base64), ErrorCode::invalid_key, "base64");
  }
}

TEST_CASE("only well-formed UTF-8 passes") {
  CHECK(is_utf8("plain and long enough, é € 😀"));
  for (const auto bad : {"\xff", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xe2\x82"}) {
    CHECK(valid_utf8_prefix(std::string("0123456789") + bad) == 10);
  }
  CHECK(quote("é\xff\r\n") == R"("é\xff\x0d\x0a")");
  CHECK(is_utf8(quote(std::string(119, 'a') + "é")));
}

TEST_CASE("a JSON reader passes values on as they were written") {
  JsonReader json(R"( {"a\u00e9": [1.50, 123456789012345678901234567890e999] , "b":"x\ny"} )");
  std::vector<std::string> seen;
  json.members([&](std::string_view name) -> Result<void> {
        seen.emplace_back(name);
        seen.push_back(name == "b" ? json.string().value() : std::string(json.raw().value()));
        return {};
      })
      .value();
  CHECK(outcome(json.finish()) == "ok");
  CHECK(seen ==
        std::vector<std::string>{"aé", "[1.50, 123456789012345678901234567890e999]", "b", "x\ny"});
}

TEST_CASE("malformed JSON is refused, whether it is walked or passed on") {
  for (const auto text :
       {""sv, "{"sv, R"({"a":1,})"sv, R"({"a" 1})"sv, R"({a:1})"sv, R"({"a":01})"sv,
        R"({"a":1} x)"sv, R"({"a":NaN})"sv, "{\"\xff\":1}"sv, "{\"a\":\"\n\"}"sv, "{}\0"sv,
        R"({"a":"\ud800"})"sv, R"({"a":truex})"sv, R"({"a":1 "b":2})"sv}) {
    CAPTURE(text);
    check_error(validate_json(text), ErrorCode::invalid_json);
    JsonReader json(text);
    const auto walked = json.members([&](std::string_view) -> Result<void> {
      COBBLE_TRY(json.raw());
      return {};
    });
    check_error(walked ? json.finish() : walked, ErrorCode::invalid_json);
  }
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  CHECK(outcome(validate_json(nested(max_json_depth))) == "ok");
  check_error(validate_json(nested(max_json_depth + 1)), ErrorCode::invalid_json, "256");
  check_error(JsonReader("-1").unsigned_integer(), ErrorCode::invalid_argument, "whole number");
  check_error(JsonReader("[]").string(), ErrorCode::invalid_argument, "an array");
}

TEST_CASE("every ASCII byte survives as a JSON string, wherever in a long text it stands") {
  std::string text;
  for (int letter = 0; letter < 128; ++letter) {
    for (const int gap : {0, 1, 15, 16, 31, 32, 33}) {
      text.append(gap, 'x').append(1, static_cast<char>(letter)).append("é");
    }
  }
  CHECK(JsonReader(json_string(text)).string().value() == text);
  const std::string longest(5000, '\x1f');
  CHECK(JsonReader(json_string(longest)).string().value() == longest);
  CHECK(json_string("\b\f\n\r\t\x1f/\x7f") == "\"\\b\\f\\n\\r\\t\\u001f/\x7f\"");
}

TEST_CASE("a JSON string is read as Boost.JSON reads it, or refused as it is there") {
  constexpr std::array good{
      "\\n",     "\\\"",    "\\\\",           "\\/", "\\b", "é", "😀", "\\u0000",
      "\\u00E9", "\\uffff", "\\ud83d\\ude00", "\x7f"};
  constexpr std::array bad{"\\",      "\"",      "\n",      "\\x",  "\\u12",        "\\u+123",
                           "\\u-123", "\\ud83d", "\\ude00", "\xc3", "\xed\xa0\x80", "\\\xff"};
  std::mt19937_64 random(1);
  std::size_t valid = 0;
  for (int turn = 0; turn < 4000; ++turn) {
    std::string text = "\"";
    const std::size_t parts = random() % (turn % 50 == 0 ? 400 : 6);
    for (std::size_t part = 0; part < parts; ++part) {
      text.append(random() % 2 * (random() % 70), 'a');
      text += (random() % (2 * parts) == 0 ? bad : good).at(random() % good.size());
    }
    text += turn % 20 == 1 ? "" : "\"";
    boost::system::error_code error;
    const boost::json::value expected = boost::json::parse(text, error);
    JsonReader json(text);
    const Result<std::string> read = json.string();
    CAPTURE(text);
    REQUIRE((read && json.finish()) == !error);
    REQUIRE(validate_json(text).ok() == !error);
    REQUIRE((error || *read == std::string_view(expected.as_string())));
    valid += error ? 0 : 1;
  }
  CHECK(valid > 1000);
  CHECK(valid < 3500);
}

TEST_CASE("strings are escaped, and compacting leaves them alone") {
  const std::string text = std::string(50, '\x01') + "\"\\é";
  CHECK(JsonReader(json_string(text)).string().value() == text);
  std::string compact;
  append_compact_json(compact, "{ \"a \\\" \\\\\" :\r\n [ 1 ] }");
  CHECK(compact == R"({"a \" \\":[1]})");
}

}  // namespace cobble::test

#include "formats/dynamodb_item.hpp"

#include <cobble/keys.hpp>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "formats/text.hpp"

#include <algorithm>
#include <charconv>

namespace cobble {
namespace {

using Append = Result<void> (*)(std::string& out, JsonReader& json);

/// DynamoDB's numbers lie between 1e-130 and 1e126.
constexpr std::int64_t max_exponent = 130;

bool all_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == nowhere;
}

/// Removes a sign, and says whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative || text.starts_with('+') ? 1 : 0);
  return negative;
}

std::optional<std::int64_t> parse_exponent(std::string_view text) {
  const bool negative = take_sign(text);
  std::int32_t exponent = 0;
  if (!all_digits(text) || std::from_chars(text.begin(), text.end(), exponent).ec != std::errc()) {
    return std::nullopt;
  }
  return negative ? -exponent : exponent;
}

/// Has `visit` consume the one member of an attribute's value, whose name is its type.
Result<void> unwrap(JsonReader& json, const std::function<Result<void>(std::string_view)>& visit) {
  std::size_t types = 0;
  if (json.peek() == JsonKind::object) {
    COBBLE_TRY(json.members([&](std::string_view type) {
      ++types;
      return visit(type);
    }));
  }
  if (types != 1) {
    return fail(ErrorCode::invalid_value,
                R"(an attribute must be an object with one type, such as {{"S":"text"}})");
  }
  return {};
}

enum class BinaryAs : std::uint8_t { bytes, base64 };

Result<std::string> key_part(std::string_view attribute, BinaryAs binary) {
  std::string part;
  JsonReader json(attribute);
  COBBLE_TRY(unwrap(json, [&](std::string_view type) -> Result<void> {
    if (type != "S" && type != "N" && type != "B") {
      return fail(ErrorCode::invalid_key, "a key attribute has type S, N or B, not {}",
                  quote(type));
    }
    COBBLE_ASSIGN(part, json.string());
    if (type == "N") {
      COBBLE_ASSIGN(part, canonical_number(part));
    } else if (type == "B") {
      COBBLE_ASSIGN(const std::string bytes, from_base64(part));
      part = binary == BinaryAs::bytes ? bytes : encode_key(bytes, KeyEncoding::base64);
    }
    return {};
  }));
  return part;
}

Result<void> append_kind(std::string& out, JsonReader& json, JsonKind kind) {
  if (const JsonKind found = json.peek(); found != kind) {
    return fail(ErrorCode::invalid_value, "expected {}, but found {}", describe(kind),
                describe(found));
  }
  COBBLE_ASSIGN(const std::string_view text, json.raw());
  out += text;
  return {};
}

Result<void> append_string(std::string& out, JsonReader& json) {
  return append_kind(out, json, JsonKind::string);
}

/// Keeps its digits, unless JSON cannot spell it that way.
Result<void> append_number(std::string& out, JsonReader& json) {
  std::string scratch;
  COBBLE_ASSIGN(const std::string_view number, json.string(scratch));
  JsonReader digits(number);
  if (digits.peek() == JsonKind::number) {
    if (const auto text = digits.raw(); text && *text == number) {
      out += number;
      return {};
    }
  }
  COBBLE_ASSIGN(const std::string canonical, canonical_number(number));
  out += canonical;
  return {};
}

Result<void> append_list(std::string& out, JsonReader& json, Append append) {
  const std::size_t start = (out += '[').size();
  COBBLE_TRY(json.elements([&] { return append(out += out.size() > start ? "," : "", json); }));
  out += ']';
  return {};
}

}  // namespace

Result<std::string> canonical_number(std::string_view number) {
  std::string_view text = number;
  const bool negative = take_sign(text);
  const std::string_view mantissa = text.substr(0, text.find_first_of("eE"));
  const auto exponent = mantissa == text ? 0 : parse_exponent(text.substr(mantissa.size() + 1));
  const std::size_t whole_digits = std::min(mantissa.find('.'), mantissa.size());
  std::string digits = std::string(mantissa).erase(whole_digits, 1);
  if (!exponent || !all_digits(digits)) {
    return fail(ErrorCode::invalid_value, "{} is not a number", quote(number));
  }
  const std::size_t zeros = digits.find_first_not_of('0');
  if (zeros == nowhere) {
    return std::string("0");
  }
  digits = digits.substr(zeros, digits.find_last_not_of('0') + 1 - zeros);
  // How many of the digits stand before the point.
  const std::int64_t point =
      std::ssize(mantissa.substr(0, whole_digits)) - static_cast<std::int64_t>(zeros) + *exponent;
  if (point > max_exponent || point < -max_exponent) {
    return fail(ErrorCode::invalid_value, "{} is outside DynamoDB's range", quote(number));
  }
  if (point <= 0) {
    digits = "0." + std::string(-point, '0') + digits;
  } else if (point < std::ssize(digits)) {
    digits.insert(point, 1, '.');
  } else {
    digits.resize(point, '0');
  }
  return negative ? '-' + digits : digits;
}

Result<std::string> dynamodb_key(std::string_view partition, std::optional<std::string_view> sort) {
  if (!sort) {
    return key_part(partition, BinaryAs::bytes);
  }
  COBBLE_ASSIGN(const std::string first, key_part(partition, BinaryAs::base64));
  COBBLE_ASSIGN(const std::string second, key_part(*sort, BinaryAs::base64));
  return fmt::format("[{},{}]", json_string(first), json_string(second));
}

Result<void> append_plain_attribute(std::string& out, JsonReader& json) {
  return unwrap(json, [&](std::string_view type) -> Result<void> {
    if (type == "S" || type == "B") {
      return append_string(out, json);
    }
    if (type == "N") {
      return append_number(out, json);
    }
    if (type == "BOOL") {
      return append_kind(out, json, JsonKind::boolean);
    }
    if (type == "NULL") {
      COBBLE_TRY(json.boolean());
      out += "null";
      return {};
    }
    if (type == "SS" || type == "BS" || type == "NS") {
      return append_list(out, json, type == "NS" ? append_number : append_string);
    }
    if (type == "L") {
      return append_list(out, json, append_plain_attribute);
    }
    if (type == "M") {
      return append_plain_item(out, json);
    }
    return fail(ErrorCode::invalid_value, "DynamoDB has no type {}", quote(type));
  });
}

Result<void> append_plain_item(std::string& out, JsonReader& json) {
  const std::size_t start = (out += '{').size();
  COBBLE_TRY(json.members([&](std::string_view name) -> Result<void> {
    append_json_string(out += out.size() > start ? "," : "", name);
    const auto appended = append_plain_attribute(out += ':', json);
    return appended ? appended : appended.error().within(quote(name));
  }));
  out += '}';
  return {};
}

}  // namespace cobble

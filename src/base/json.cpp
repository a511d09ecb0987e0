#include "base/json.hpp"

#include <cobble/limits.hpp>

#include "base/ascii.hpp"
#include "base/names.hpp"

#include <boost/json/basic_parser_impl.hpp>

#include <charconv>
#include <cstring>

namespace cobble {
namespace {

namespace json = boost::json;

constexpr auto kind_names = std::to_array<Named<JsonKind>>({
    {JsonKind::object, "an object"},
    {JsonKind::array, "an array"},
    {JsonKind::string, "a string"},
    {JsonKind::number, "a number"},
    {JsonKind::boolean, "true or false"},
    {JsonKind::null, "null"},
    {JsonKind::invalid, "no JSON value"},
});

/// How many leading bytes are ASCII that a JSON string holds without escapes.
std::size_t plain_prefix(std::string_view text) {
  constexpr std::uint64_t ones = 0x0101'0101'0101'0101;
  std::size_t size = 0;
  for (std::uint64_t word = 0; size + sizeof word <= text.size(); size += sizeof word) {
    std::memcpy(&word, text.data() + size, sizeof word);
    // A byte's top bit ends up set if it was, or if a subtraction takes the byte below zero.
    const std::uint64_t special = word | (word - (' ' * ones)) | ((word ^ ('"' * ones)) - ones) |
                                  ((word ^ ('\\' * ones)) - ones);
    if ((special & (0x80 * ones)) != 0) {
      break;
    }
  }
  while (size < text.size() && static_cast<signed char>(text[size]) >= ' ' && text[size] != '"' &&
         text[size] != '\\') {
    ++size;
  }
  return size;
}

/// Keeps nothing.
struct Handler {
  using Text = json::string_view;
  using Failure = boost::system::error_code&;

  static constexpr std::size_t max_object_size = SIZE_MAX;
  static constexpr std::size_t max_array_size = SIZE_MAX;
  static constexpr std::size_t max_key_size = SIZE_MAX;
  static constexpr std::size_t max_string_size = SIZE_MAX;

  static bool on_string_part(Text, std::size_t, Failure) { return true; }
  static bool on_string(Text, std::size_t, Failure) { return true; }
  static bool on_document_begin(Failure) { return true; }
  static bool on_document_end(Failure) { return true; }
  static bool on_object_begin(Failure) { return true; }
  static bool on_object_end(std::size_t, Failure) { return true; }
  static bool on_array_begin(Failure) { return true; }
  static bool on_array_end(std::size_t, Failure) { return true; }
  static bool on_key_part(Text, std::size_t, Failure) { return true; }
  static bool on_key(Text, std::size_t, Failure) { return true; }
  static bool on_number_part(Text, Failure) { return true; }
  static bool on_int64(std::int64_t, Text, Failure) { return true; }
  static bool on_uint64(std::uint64_t, Text, Failure) { return true; }
  static bool on_double(double, Text, Failure) { return true; }
  static bool on_bool(bool, Failure) { return true; }
  static bool on_null(Failure) { return true; }
  static bool on_comment_part(Text, Failure) { return true; }
  static bool on_comment(Text, Failure) { return true; }
};

}  // namespace

std::string_view describe(JsonKind kind) { return name_of(kind_names, kind); }

void JsonReader::skip_space() {
  while (offset_ < text_.size() && is_white_space(text_[offset_])) {
    ++offset_;
  }
}

bool JsonReader::take(char expected) {
  skip_space();
  const bool found = offset_ < text_.size() && text_[offset_] == expected;
  offset_ += found ? 1 : 0;
  return found;
}

Error JsonReader::malformed(std::string_view cause) const {
  if (offset_ >= text_.size()) {
    return fail(ErrorCode::invalid_json, "invalid JSON: it ends early, after {} bytes", offset_);
  }
  return fail(ErrorCode::invalid_json, "invalid JSON at offset {}, near {}: {}", offset_,
              quote(text_.substr(offset_, 20)), cause);
}

JsonKind JsonReader::peek() {
  skip_space();
  const char first = offset_ < text_.size() ? text_[offset_] : '\0';
  switch (first) {
    case '{': return JsonKind::object;
    case '[': return JsonKind::array;
    case '"': return JsonKind::string;
    case 't':
    case 'f': return JsonKind::boolean;
    case 'n': return JsonKind::null;
    default: return first == '-' || is_digit(first) ? JsonKind::number : JsonKind::invalid;
  }
}

Result<void> JsonReader::expect(JsonKind kind) {
  const JsonKind found = peek();
  if (found == kind) {
    return {};
  }
  COBBLE_TRY(raw());  // Malformed text is the better explanation.
  return fail(ErrorCode::invalid_argument, "expected {}, but found {}", describe(kind),
              describe(found));
}

Result<std::string_view> JsonReader::raw(std::size_t enclosing) {
  // From its first escape on, the parser takes a string a letter at a time.
  if (const auto size = peek() == JsonKind::string
                            ? read_json_string(text_.substr(offset_), nullptr)
                            : std::nullopt) {
    offset_ += *size;
    return text_.substr(offset_ - *size, *size);
  }
  json::parse_options options;
  options.max_depth = max_json_depth - std::min(enclosing, max_json_depth);
  json::basic_parser<Handler> parser(options);
  boost::system::error_code error;
  const std::string_view rest = text_.substr(offset_);
  std::string_view value =
      rest.substr(0, parser.write_some(false, rest.data(), rest.size(), error));
  offset_ += value.size();
  if (error == json::error::too_deep) {
    return fail(ErrorCode::invalid_json, "JSON is nested too deeply; the limit is {} levels",
                max_json_depth);
  }
  if (error) {
    return malformed(error.message());
  }
  while (is_white_space(value.back())) {
    value.remove_suffix(1);
  }
  return value;
}

Result<std::string_view> JsonReader::string(std::string& unescaped) {
  COBBLE_TRY(expect(JsonKind::string));
  // Keys and names are nearly always plain ASCII, which needs no copy.
  const std::string_view rest = text_.substr(offset_ + 1);
  if (const std::size_t size = plain_prefix(rest); size < rest.size() && rest[size] == '"') {
    offset_ += size + 2;
    return rest.substr(0, size);
  }
  unescaped.clear();
  const std::optional<std::size_t> size = read_json_string(text_.substr(offset_), &unescaped);
  if (!size) {
    COBBLE_TRY(raw());  // It says what is wrong.
    return malformed("the string is not valid");
  }
  offset_ += *size;
  return std::string_view(unescaped);
}

Result<std::string> JsonReader::string() {
  std::string unescaped;
  COBBLE_ASSIGN(const std::string_view text, string(unescaped));
  return text.data() == unescaped.data() ? std::move(unescaped) : std::string(text);
}

Result<std::uint64_t> JsonReader::unsigned_integer() {
  COBBLE_TRY(expect(JsonKind::number));
  COBBLE_ASSIGN(const std::string_view digits, raw());
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error != std::errc() || end != digits.end()) {
    return fail(ErrorCode::invalid_argument, "expected a whole number from 0 to {}, but found {}",
                UINT64_MAX, quote(digits));
  }
  return value;
}

Result<bool> JsonReader::boolean() {
  COBBLE_TRY(expect(JsonKind::boolean));
  COBBLE_ASSIGN(const std::string_view word, raw());
  return word == "true";
}

Result<void> JsonReader::sequence(JsonKind kind, const std::function<Result<void>()>& visit) {
  COBBLE_TRY(expect(kind));
  ++offset_;
  const char closer = kind == JsonKind::object ? '}' : ']';
  if (take(closer)) {
    return {};
  }
  do {
    COBBLE_TRY(visit());
  } while (take(','));
  if (!take(closer)) {
    return malformed(fmt::format("expected ',' or '{}'", closer));
  }
  return {};
}

Result<void> JsonReader::members(const std::function<Result<void>(std::string_view)>& visit) {
  return sequence(JsonKind::object, [this, &visit]() -> Result<void> {
    if (peek() != JsonKind::string) {
      return malformed("expected a name in double quotes");
    }
    std::string unescaped;
    COBBLE_ASSIGN(const std::string_view name, string(unescaped));
    if (!take(':')) {
      return malformed("expected ':'");
    }
    return visit(name);
  });
}

Result<void> JsonReader::elements(const std::function<Result<void>()>& visit) {
  return sequence(JsonKind::array, visit);
}

Result<void> JsonReader::finish() {
  skip_space();
  if (offset_ < text_.size()) {
    return malformed("more text follows the value");
  }
  return {};
}

Result<void> validate_json(std::string_view text) {
  JsonReader reader(text);
  COBBLE_TRY(reader.raw());
  return reader.finish();
}

std::string json_string(std::string_view text) {
  std::string out;
  append_json_string(out, text);
  return out;
}

void append_compact_json(std::string& out, std::string_view json) {
  std::size_t copied = 0;
  for (std::size_t at = 0; at < json.size(); ++at) {
    if (is_white_space(json[at])) {
      out += json.substr(copied, at - copied);
      copied = at + 1;
    }
    // A string ends at a quote that follows an even number of backslashes.
    for (bool in_string = json[at] == '"'; in_string;) {
      at = std::min(json.find('"', at + 1), json.size());
      in_string = at < json.size() && (at - json.find_last_not_of('\\', at - 1)) % 2 == 0;
    }
  }
  out += json.substr(copied);
}

}  // namespace cobble

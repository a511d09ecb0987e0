// JSON that holds users' values. They are validated once and passed on as the text they came as,
// so numbers keep their digits and nothing is built in memory.
#pragma once

#include <cobble/result.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cobble {

enum class JsonKind : std::uint8_t { object, array, string, number, boolean, null, invalid };

/// Such as "an object", for messages.
std::string_view describe(JsonKind kind);

/// Reads one JSON text front to back. Each call consumes one value and validates all of it.
/// Malformed text is `invalid_json`, with its offset; a value of another kind than the one asked
/// for is `invalid_argument`.
class JsonReader {
 public:
  explicit JsonReader(std::string_view text) : text_(text) {}

  /// The kind of the next value, judged by its first character.
  JsonKind peek();
  [[nodiscard]] std::size_t offset() const { return offset_; }

  /// Any value, as its own text. `enclosing` levels around it count towards the limit on depth.
  Result<std::string_view> raw(std::size_t enclosing = 0);
  /// A view of the text if the string has no escapes, otherwise of `unescaped`.
  Result<std::string_view> string(std::string& unescaped);
  Result<std::string> string();
  Result<std::uint64_t> unsigned_integer();
  Result<bool> boolean();
  /// Appends an array of up to `most` numbers, each rounded to the nearest float. One that is too
  /// large is an error, and so is an array that rounding would make all zeros.
  Result<void> floats(std::vector<float>& values, std::size_t most);

  /// Each visit must consume one value.
  Result<void> members(const std::function<Result<void>(std::string_view name)>& visit);
  Result<void> elements(const std::function<Result<void>()>& visit);

  /// Fails if anything but white space is left.
  Result<void> finish();

 private:
  void skip_space();
  bool take(char expected);
  Result<void> expect(JsonKind kind);
  Result<void> sequence(JsonKind kind, const std::function<Result<void>()>& visit);
  void usual_floats(std::vector<float>& values, std::size_t most);
  Result<float> any_float(bool& underflowed);
  [[nodiscard]] Error malformed(std::string_view cause) const;

  std::string_view text_;
  std::size_t offset_ = 0;
};

/// Succeeds if `text` is exactly one JSON value.
Result<void> validate_json(std::string_view text);

/// `json` begins with a quote. Gives the size of that string, with its quotes, and appends what it
/// says to `text`, if there is one. Nothing if it is not valid.
std::optional<std::size_t> read_json_string(std::string_view json, std::string* text);

/// `text` must be UTF-8.
void append_json_string(std::string& out, std::string_view text);
std::string json_string(std::string_view text);

/// Appends valid JSON without the white space between its tokens.
void append_compact_json(std::string& out, std::string_view json);

}  // namespace cobble

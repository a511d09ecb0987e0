// Reading a JSON object by a list of its fields.
#pragma once

#include <cobble/keys.hpp>
#include <cobble/query.hpp>
#include <cobble/result.hpp>
#include <cobble/table_options.hpp>

#include "base/json.hpp"

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cobble::protocol {

struct Field {
  std::string_view name;
  std::function<Result<void>(JsonReader&)> read;
};

/// A request's unknown field is probably a mistake; a reply's is from a later release.
enum class Unknown : std::uint8_t { refuse, skip };

/// An error names the field that it is in. At most 64 fields.
Result<void> read_fields(JsonReader& json, std::span<const Field> fields, Unknown unknown);
/// The same for a whole text.
Result<void> read_message(std::string_view text, std::span<const Field> fields, Unknown unknown);
/// Without the mark that some editors put at the start of a file.
std::string_view without_byte_order_mark(std::string_view text);

Result<void> read_value(JsonReader& json, std::string& value);
Result<void> read_value(JsonReader& json, bool& value);
Result<void> read_value(JsonReader& json, std::uint32_t& value);
Result<void> read_value(JsonReader& json, std::uint64_t& value);
Result<void> read_value(JsonReader& json, WriteToken& value);
Result<void> read_value(JsonReader& json, KeyEncoding& value);
Result<void> read_value(JsonReader& json, ValueType& value);
Result<void> read_value(JsonReader& json, TableOptions& value);
Result<void> read_value(JsonReader& json, TableRequirements& value);

/// `null` is as good as leaving the field out.
template <typename T>
Result<void> read_value(JsonReader& json, std::optional<T>& value) {
  if (json.peek() == JsonKind::null) {
    COBBLE_TRY(json.raw());
    return {};
  }
  return read_value(json, value.emplace());
}

template <typename T>
Field field(std::string_view name, T& value) {
  return {name, [&value](JsonReader& json) { return read_value(json, value); }};
}

/// Holds the strings of a request that are not in its text as they are. Most requests have none.
class StringStore {
 public:
  std::string_view keep(std::string text);
  /// For a result that is a view either of the request or of all of `scratch`.
  std::string_view keep_if_in(std::string& scratch, std::string_view view);

  Result<std::string_view> read_string(JsonReader& json);
  /// The key that a request means by `text`.
  Result<std::string_view> key(std::string_view text, KeyEncoding encoding, bool is_url);

  std::shared_ptr<const void> release() { return std::move(strings_); }

 private:
  std::shared_ptr<std::deque<std::string>> strings_;
  std::string scratch_;
};

}  // namespace cobble::protocol

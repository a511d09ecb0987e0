#include "wire/fields.hpp"

#include "base/errors.hpp"
#include "types/options_json.hpp"

#include <algorithm>
#include <charconv>

namespace cobble::protocol {
namespace {

Error unknown_field(std::string_view name, std::span<const Field> fields) {
  std::string known;
  for (const Field& each : fields) {
    known.append(known.empty() ? "" : ", ").append(each.name);
  }
  return fail(ErrorCode::invalid_argument, "unknown field {}; the fields are {}", quote(name),
              known);
}

struct ObjectReader {
  Result<void> read_member(std::string_view name) {
    const auto found = std::ranges::find(fields, name, &Field::name);
    if (found == fields.end()) {
      if (unknown == Unknown::refuse) {
        return unknown_field(name, fields);
      }
      COBBLE_TRY(json.raw());
      return {};
    }
    const std::uint64_t bit = std::uint64_t{1} << (found - fields.begin());
    if ((seen & bit) != 0) {
      return fail(ErrorCode::invalid_argument, "field {} is given twice", quote(name));
    }
    seen |= bit;
    const auto read = found->read(json);
    return read ? read : read.error().within(quote(name));
  }

  JsonReader& json;
  std::span<const Field> fields;
  Unknown unknown;
  std::uint64_t seen = 0;
};

}  // namespace

Result<void> read_fields(JsonReader& json, std::span<const Field> fields, Unknown unknown) {
  ObjectReader reader{.json = json, .fields = fields, .unknown = unknown};
  return json.members([&reader](std::string_view name) { return reader.read_member(name); });
}

Result<void> read_message(std::string_view text, std::span<const Field> fields, Unknown unknown) {
  JsonReader json(without_byte_order_mark(text));
  COBBLE_TRY(read_fields(json, fields, unknown));
  return json.finish();
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

Result<void> read_value(JsonReader& json, std::string& value) {
  COBBLE_ASSIGN(value, json.string());
  return {};
}

Result<void> read_value(JsonReader& json, bool& value) {
  COBBLE_ASSIGN(value, json.boolean());
  return {};
}

Result<void> read_value(JsonReader& json, std::uint32_t& value) {
  COBBLE_ASSIGN(const std::uint64_t wide, json.unsigned_integer());
  if (wide > UINT32_MAX) {
    return fail(ErrorCode::invalid_argument, "{} is above the limit of {}", wide, UINT32_MAX);
  }
  value = static_cast<std::uint32_t>(wide);
  return {};
}

Result<void> read_value(JsonReader& json, std::uint64_t& value) {
  COBBLE_ASSIGN(value, json.unsigned_integer());
  return {};
}

Result<void> read_value(JsonReader& json, WriteToken& value) {
  COBBLE_ASSIGN(const std::string text, json.string());
  const char* const end = text.data() + text.size();
  std::uint64_t number = 0;
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc() || stop != end) {
    return fail(ErrorCode::invalid_argument, "{} is not the token of a write", quote(text));
  }
  value = WriteToken{number};
  return {};
}

Result<void> read_value(JsonReader& json, KeyEncoding& value) {
  COBBLE_ASSIGN(const std::string name, json.string());
  COBBLE_ASSIGN(value, parse_key_encoding(name));
  return {};
}

Result<void> read_value(JsonReader& json, ValueType& value) {
  COBBLE_ASSIGN(const std::string name, json.string());
  COBBLE_ASSIGN(value, parse_value_type(name));
  return {};
}

Result<void> read_value(JsonReader& json, TableOptions& value) {
  COBBLE_ASSIGN(const std::string_view text, json.raw());
  COBBLE_ASSIGN(value, options_from_json(text));
  return {};
}

Result<void> read_value(JsonReader& json, TableRequirements& value) {
  COBBLE_ASSIGN(const std::string_view text, json.raw());
  COBBLE_ASSIGN(value, requirements_from_json(text));
  return {};
}

std::string_view StringStore::keep(std::string text) {
  if (!strings_) {
    strings_ = std::make_shared<std::deque<std::string>>();
  }
  return strings_->emplace_back(std::move(text));
}

std::string_view StringStore::keep_if_in(std::string& scratch, std::string_view view) {
  return view.data() == scratch.data() ? keep(std::exchange(scratch, {})) : view;
}

Result<std::string_view> StringStore::read_string(JsonReader& json) {
  COBBLE_ASSIGN(const std::string_view text, json.string(scratch_));
  return keep_if_in(scratch_, text);
}

Result<std::string_view> StringStore::key(std::string_view text, KeyEncoding encoding,
                                          bool is_url) {
  if (encoding == KeyEncoding::utf8) {
    return is_url ? keep(page_key(text)) : text;
  }
  COBBLE_ASSIGN(std::string bytes, decode_key(text, encoding));
  return keep(is_url ? page_key(bytes) : std::move(bytes));
}

}  // namespace cobble::protocol

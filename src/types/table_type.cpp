#include "types/table_type.hpp"

#include "base/errors.hpp"
#include "base/text.hpp"
#include "types/events/events_type.hpp"
#include "types/pages/pages_type.hpp"

namespace cobble {
namespace {

Result<void> expect_string(JsonReader& json, std::string_view rule) {
  const JsonKind kind = json.peek();
  if (kind == JsonKind::string) {
    return {};
  }
  COBBLE_TRY(json.raw());
  return fail(ErrorCode::invalid_value, "{}, but this is {}", rule, describe(kind));
}

class JsonType final : public TableType {
 public:
  Result<void> validate(std::string_view raw) const override {
    if (const auto valid = validate_json(raw); !valid) {
      return fail(ErrorCode::invalid_value, "a value of a json table must be JSON: {}",
                  valid.error().message);
    }
    return {};
  }

  Result<std::string_view> parse(JsonReader& json, std::string& /*scratch*/) const override {
    return json.raw();
  }

  std::string_view render(std::string_view raw, std::string& /*scratch*/) const override {
    return raw;
  }
};

class TextType final : public TableType {
 public:
  Result<void> validate(std::string_view raw) const override {
    if (const std::size_t valid = valid_utf8_prefix(raw); valid != raw.size()) {
      return fail(ErrorCode::invalid_value,
                  "a value of a text table must be UTF-8, and this is not at offset {}; a bytes "
                  "table takes anything",
                  valid);
    }
    return {};
  }

  Result<std::string_view> parse(JsonReader& json, std::string& scratch) const override {
    COBBLE_TRY(expect_string(json, "a value of a text table must be a string"));
    return json.string(scratch);
  }

  std::string_view render(std::string_view raw, std::string& scratch) const override {
    scratch.clear();
    append_json_string(scratch, raw);
    return scratch;
  }
  [[nodiscard]] bool renders_in_slices() const override { return true; }
};

class BytesType final : public TableType {
 public:
  Result<void> validate(std::string_view /*raw*/) const override { return {}; }

  Result<std::string_view> parse(JsonReader& json, std::string& scratch) const override {
    constexpr std::string_view rule = "a value of a bytes table must be a base64 string";
    COBBLE_TRY(expect_string(json, rule));
    COBBLE_ASSIGN(const std::string_view text, json.string(scratch));
    auto bytes = from_base64(text);
    if (!bytes) {
      return fail(ErrorCode::invalid_value, "{}, but {}", rule, bytes.error().message);
    }
    scratch = std::move(bytes).value();
    return std::string_view(scratch);
  }

  std::string_view render(std::string_view raw, std::string& scratch) const override {
    scratch = '"';
    append_base64(scratch, raw);
    return scratch += '"';
  }
  [[nodiscard]] bool renders_in_slices() const override { return true; }
};

}  // namespace

Result<Values> TableType::evaluate(std::string_view /*operation*/, const Values& values,
                                   const TableOptions& /*table*/) const {
  return fail(ErrorCode::invalid_argument,
              R"(a {} table has no operations; select and "vectors":false need a pages table)",
              to_string(values.type()));
}

const TableType& table_type(ValueType type, VectorType vector_type) {
  static const JsonType json;
  static const TextType text;
  static const BytesType bytes;
  switch (type) {
    case ValueType::json: return json;
    case ValueType::text: return text;
    case ValueType::pages: return pages_type(vector_type);
    case ValueType::events: return events::events_type();
    case ValueType::bytes: break;
  }
  return bytes;
}

}  // namespace cobble

// A page as JSON, in both directions.
#pragma once

#include <cobble/page.hpp>

#include "base/json.hpp"

#include <string>
#include <string_view>

namespace cobble::pages {

/// Consumes the next value of `json`, and replaces `out` with its encoding.
Result<void> parse_page(JsonReader& json, VectorType type, std::string& out);
void append_page_json(std::string& out, const PageView& page);

enum class FieldsOf : std::uint8_t { page, passage };

/// Consumes a member's value, and adds the member to `fields`, a compact JSON object or empty.
/// Fails for a name that has a meaning of its own there.
Result<void> append_field(std::string& fields, FieldsOf owner, std::string_view name,
                          JsonReader& json);
/// The members of a JSON object, or of an empty text, as `append_field` writes them.
Result<std::string> canonical_fields(std::string_view object, FieldsOf owner);

}  // namespace cobble::pages

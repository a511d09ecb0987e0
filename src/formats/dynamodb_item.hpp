// DynamoDB's JSON, in which each value is wrapped in its type: {"S":"a"}, {"N":"1.5"}.
#pragma once

#include <cobble/result.hpp>

#include "base/json.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace cobble {

/// The key of the item that has these key attributes, each in DynamoDB's JSON. Attributes that
/// DynamoDB holds equal give the same key. Stored tables depend on this: never change it.
///
/// Alone, a string or a binary is its bytes, and a number is its `canonical_number`. With a sort
/// key it is the text ["pk","sk"], where a binary is padded base64.
Result<std::string> dynamodb_key(std::string_view partition, std::optional<std::string_view> sort);

/// In plain decimals, with no zero or sign that could be left out: "1.50e2" is "150".
Result<std::string> canonical_number(std::string_view number);

/// Consume an attribute's value, or an object of them, and append it as ordinary JSON.
Result<void> append_plain_attribute(std::string& out, JsonReader& json);
Result<void> append_plain_item(std::string& out, JsonReader& json);

}  // namespace cobble

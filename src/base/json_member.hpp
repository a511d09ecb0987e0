// Finding one member of a JSON object that is known to be valid.
#pragma once

#include "base/json.hpp"

namespace cobble {

/// The text of its value; empty if `object` has no such member, or is no object.
inline std::string_view json_member(std::string_view object, std::string_view wanted) {
  std::string_view found;
  JsonReader reader(object);
  std::ignore = reader.members([&](std::string_view name) -> Result<void> {
    const bool is_it = name == wanted;
    COBBLE_ASSIGN(const std::string_view value, reader.raw());
    found = is_it ? value : found;
    return {};
  });
  return found;
}

}  // namespace cobble

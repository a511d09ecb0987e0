// One table gives an enum its names in both directions.
#pragma once

#include "base/errors.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

namespace cobble {

template <typename Enum>
using Named = std::pair<Enum, std::string_view>;

template <typename Enum, std::size_t count>
std::string_view name_of(const std::array<Named<Enum>, count>& names, Enum value) {
  const auto found = std::ranges::find(names, value, &Named<Enum>::first);
  return found == names.end() ? "unknown" : found->second;
}

/// `what` says in the error what kind of name was expected.
template <typename Enum, std::size_t count>
Result<Enum> parse_name(const std::array<Named<Enum>, count>& names, std::string_view name,
                        std::string_view what) {
  const auto found = std::ranges::find(names, name, &Named<Enum>::second);
  if (found != names.end()) {
    return found->first;
  }
  std::string choices;
  for (const auto& named : names) {
    choices.append(choices.empty() ? "" : ", ").append(named.second);
  }
  return fail(ErrorCode::invalid_argument, "unknown {} {}; choose from {}", what, quote(name),
              choices);
}

}  // namespace cobble

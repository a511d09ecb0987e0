// Small things that the text formats share.
#pragma once

#include "base/ascii.hpp"
#include "base/errors.hpp"

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

namespace cobble {

inline constexpr std::size_t nowhere = std::string_view::npos;

inline bool spans_lines(std::string_view text) {
  return text.find('\n') != nowhere || text.find('\r') != nowhere;
}

inline std::string describe_line(std::string_view file, std::uint64_t line) {
  return fmt::format("{}, line {}", file, line);
}

/// The first few of `names`, for a message.
inline std::string quote_names(std::span<const std::string> names) {
  constexpr std::size_t most_shown = 20;
  std::string list;
  for (const std::string& name : names.first(std::min(names.size(), most_shown))) {
    list.append(list.empty() ? "" : ", ").append(quote(name));
  }
  return names.empty() ? "none" : list + (names.size() > most_shown ? ", ..." : "");
}

}  // namespace cobble

// Cutting text at a separator.
#pragma once

#include <string_view>
#include <vector>

namespace cobble {

/// Appends the parts. Empty ones are kept, but empty text has none.
inline void split_into(std::vector<std::string_view>& parts, std::string_view text,
                       char separator) {
  for (std::size_t start = 0; !text.empty() && start <= text.size();
       start += parts.back().size() + 1) {
    parts.push_back(text.substr(start, text.find(separator, start) - start));
  }
}

inline std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  split_into(parts, text, separator);
  return parts;
}

}  // namespace cobble

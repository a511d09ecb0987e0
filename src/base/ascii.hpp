// White space and letter case, the same in every locale.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

namespace cobble {

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

inline bool is_white_space(char letter) {
  return letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t';
}

inline std::string_view trim_start(std::string_view text) {
  return {std::ranges::find_if_not(text, is_white_space), text.end()};
}

inline std::string_view trim_end(std::string_view text) {
  while (!text.empty() && is_white_space(text.back())) {
    text.remove_suffix(1);
  }
  return text;
}

inline std::string_view trim(std::string_view text) { return trim_end(trim_start(text)); }

/// Of ASCII letters only, whatever the locale.
inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return lower;
}

inline bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

inline bool is_letter_or_digit(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || is_digit(letter);
}

}  // namespace cobble

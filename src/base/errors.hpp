// Making errors.
#pragma once

#include <cobble/result.hpp>

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>

namespace cobble {

template <typename... Arguments>
Error fail(ErrorCode code, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return {.code = code, .message = fmt::format(format, std::forward<Arguments>(arguments)...)};
}

/// "`action`: <what the errno value means>", with the code that fits it.
Error system_error(int errno_value, std::string_view action);

/// A user's bytes, fit for a message: in quotes, shortened, valid UTF-8, and on one line.
std::string quote(std::string_view bytes);

}  // namespace cobble

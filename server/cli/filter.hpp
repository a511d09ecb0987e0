// Running a user's command on some text.
#pragma once

#include <cobble/result.hpp>

#include <stop_token>
#include <string>
#include <string_view>

namespace cobble::cli {

/// Has the shell run `command`, at the lowest priority, and gives its output if it succeeds.
Result<std::string> run_filter(const std::string& command, std::string_view input,
                               const std::stop_token& stop);

}  // namespace cobble::cli

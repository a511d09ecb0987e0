// Reading the command line, the variables and the configuration file.
#pragma once

#include <cobble/result.hpp>

#include <functional>
#include <string>
#include <vector>

namespace cobble::cli {

using Invocation = std::function<Result<void>()>;

/// `arguments` lacks the program's name. An error means wrong usage.
Result<Invocation> parse_command_line(std::vector<std::string> arguments);

}  // namespace cobble::cli

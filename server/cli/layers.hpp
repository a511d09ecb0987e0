// Options beat COBBLE_* variables, which beat the configuration file.
#pragma once

#include "cli/commands.hpp"

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace cobble::cli {

/// The options that one place gives, by name.
struct Layer {
  struct Given {
    std::string origin;  ///< For messages, such as "COBBLE_CACHE".
    std::vector<std::string> values;
  };
  std::map<std::string, Given, std::less<>> options{};
};

/// One line of a configuration file.
struct ConfigEntry {
  std::string section;  ///< The command or group for which alone it holds, or empty.
  std::string name;
  std::vector<std::string> values;
};

/// The value of the variable for an option, unless it is unset or empty.
std::optional<std::string> variable_for(std::string_view option);

/// Fails on a name that no command knows. Those of other commands are left out, so that one file
/// can serve them all.
Result<Layer> config_layer(const Command& command, const std::string& file,
                           const std::vector<ConfigEntry>& entries);

Result<Settings> resolve_settings(const Command& command, Layer command_line, Layer config,
                                  std::vector<std::string> operands);

}  // namespace cobble::cli

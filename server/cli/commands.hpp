// The one definition of the commands and their options, from which come the command line, the
// COBBLE_* variables, the configuration file and the help.
#pragma once

#include "cli/settings.hpp"

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace cobble::cli {

struct Option {
  std::string name;        ///< Without the dashes.
  std::string value_name;  ///< Such as "SIZE". A switch has none, and is given "true" or "false".
  std::string help;
  std::function<Result<void>(Settings& settings, const std::string& text)> apply;
  bool repeats = false;
};

using Options = std::vector<Option>;

struct Command {
  std::string group{};  ///< "pillar subset" for `cobble pillar subset list`.
  std::string name{};
  std::string help{};
  /// "TABLE" for exactly one, "KEY..." for one or more, or empty for none.
  std::string operands{};
  Options options{};
  /// It also takes `connection_options()`.
  bool connects = true;
  /// Finds wrong usage that no one option shows.
  Result<void> (*check)(const Settings& settings) = nullptr;
  Result<void> (*run)(const Settings& settings) = nullptr;
};

std::vector<Command> serving_commands();
std::vector<Command> data_commands();
std::vector<Command> node_commands();
std::vector<Command> pillar_commands();
std::vector<Command> event_commands();
Command cost_command();
/// All of those.
const std::vector<Command>& commands();
/// Which store a command works on.
const Options& connection_options();

}  // namespace cobble::cli

// The only file that includes CLI11. It yields text alone: CLI11's own conversions would split a
// key such as ["a","b"], and would let the file beat the variables.
#include "cli/parse.hpp"

#include <cobble/protocol.hpp>

#include "cli/console.hpp"
#include "cli/layers.hpp"
#include "cli/quantities.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

namespace cobble::cli {
namespace {

void add_option(CLI::App& app, const Option& option, const std::string& group) {
  CLI::Option* const added = option.value_name.empty()
                                 ? app.add_flag("--" + option.name)
                                 : app.add_option("--" + option.name)->type_name(option.value_name);
  added->description(option.help)->group(group)->take_all();
}

void add_options(CLI::App& app, const Options& options, const std::string& group) {
  for (const Option& option : options) {
    add_option(app, option, group);
  }
}

const Option config_option{"config", "FILE", "Read options from lines of NAME = VALUE", {}};

/// An app that has commands takes their common options too, unlisted, for `cobble --url URL get`.
void expect_command(CLI::App& app) {
  app.require_subcommand(0, 1)->allow_extras();
  add_options(app, connection_options(), "");
  add_option(app, config_option, "");
}

/// Makes the group's app, and those above it, if need be.
CLI::App* group_app(std::map<std::string, CLI::App*>& groups, const std::string& path) {
  if (!groups.contains(path)) {
    const std::size_t space = path.rfind(' ');
    const std::string name = path.substr(space + 1);
    CLI::App* const parent =
        group_app(groups, space == std::string::npos ? "" : path.substr(0, space));
    const std::string things =
        name == "pillar" ? "documents" : name + (name.ends_with('s') ? "" : "s");
    groups[path] = parent->add_subcommand(name, "Manage " + things)->group("Commands");
    expect_command(*groups[path]);
  }
  return groups.at(path);
}

void define_options(CLI::App& app, const Command& command) {
  if (!command.operands.empty()) {  // It takes the first; the others remain as extras.
    app.add_option(command.operands)->description("After --, one may begin with a dash");
  }
  add_options(app, command.options, "Options");
  add_option(app, config_option, "Options");
  if (command.connects) {
    add_options(app, connection_options(), "Store");
  }
}

/// Returns the app of each of `commands()`. Only one that `arguments` could name gets its options,
/// because defining them all takes longer than most commands do.
std::vector<CLI::App*> define(CLI::App& root, const std::vector<std::string>& arguments) {
  root.get_formatter()->column_width(30);
  root.get_formatter()->label("SUBCOMMAND", "COMMAND");
  root.set_version_flag("--version", "cobble " + std::string(release()));
  root.footer(
      "Each option can also be a variable, such as COBBLE_URL, or a line of --config FILE.");
  expect_command(root);
  std::map<std::string, CLI::App*> groups{{"", &root}};
  std::vector<CLI::App*> apps;
  for (const Command& command : commands()) {
    CLI::App* const group = group_app(groups, command.group);
    CLI::App* const app = group->add_subcommand(command.name, command.help)->group("Commands");
    if (std::ranges::contains(arguments, command.name)) {
      define_options(*app, command);
    }
    apps.push_back(app);
  }
  return apps;
}

bool looks_like_option(const std::string& word) {
  return word.size() > 1 && word[0] == '-' && (word[1] < '0' || word[1] > '9');
}

bool repeats(const Command& command, const std::string& name) {
  return std::ranges::any_of(
      command.options, [&](const Option& option) { return option.name == name && option.repeats; });
}

/// Gathers what was given to `app` and to those above it.
void gather(const CLI::App& app, const Command& command, Layer& layer,
            std::vector<std::string>& operands) {
  if (app.get_parent() != nullptr) {
    gather(*app.get_parent(), command, layer, operands);
  }
  for (const CLI::Option* const option : app.get_options()) {
    const std::vector<std::string>& values = option->results();
    if (option->get_positional()) {
      operands.append_range(values);
    } else if (!values.empty()) {
      const std::string& name = option->get_lnames().front();
      layer.options[name] = {"--" + name,
                             repeats(command, name) ? values : std::vector{values.back()}};
    }
  }
}

/// What CLI11 could not place: further operands of the command, or mistakes.
Result<std::vector<std::string>> extras_of(const CLI::App& app, bool is_command) {
  std::vector<std::string> extras = app.remaining();
  for (const std::string& word : extras) {
    if (looks_like_option(word)) {
      return usage_error("unknown option " + protocol::quoted(word.substr(0, word.find('='))));
    }
    if (!is_command) {
      return usage_error("unknown command " + protocol::quoted(word));
    }
  }
  return extras;
}

Result<Layer> read_config(const Command& command, const std::string& file) {
  std::ifstream input(file);
  if (!input || std::filesystem::is_directory(file)) {
    return usage_error("cannot read the configuration file " + file);
  }
  std::string text(std::istreambuf_iterator<char>(input), {});
  std::istringstream lines(text.erase(0, text.starts_with("\xef\xbb\xbf") ? 3 : 0));
  // CLI11 would take a "#" within a value, such as a token, for the start of a comment.
  CLI::ConfigTOML syntax;
  syntax.comment('\0');
  std::vector<ConfigEntry> entries;
  for (CLI::ConfigItem& item : syntax.from_config(lines)) {
    if (item.name == "++" || item.name == "--") {  // The start and end of a section.
      continue;
    }
    std::vector<std::string>& values = item.inputs;
    if (!values.empty()) {
      values.erase(std::find_if(values.begin() + 1, values.end(),
                                [](const std::string& word) { return word.starts_with('#'); }),
                   values.end());
    }
    entries.push_back({CLI::detail::join(item.parents, "."), item.name, values});
  }
  return config_layer(command, file, entries);
}

Result<Invocation> interpret(const CLI::App& root, const std::vector<CLI::App*>& apps,
                             const std::vector<std::string>& after_dashes) {
  const CLI::App* app = &root;
  for (; !app->get_subcommands().empty(); app = app->get_subcommands().front()) {
    COBBLE_TRY(extras_of(*app, false));
  }
  const auto chosen = std::ranges::find(apps, app);
  COBBLE_ASSIGN(const auto extras, extras_of(*app, chosen != apps.end()));
  if (chosen == apps.end()) {
    return usage_error("a command is needed\n\n" + app->help(app == &root ? "" : "cobble"));
  }
  const Command& command = commands()[chosen - apps.begin()];
  Layer given;
  std::vector<std::string> operands;
  gather(*app, command, given, operands);
  operands.append_range(extras);
  operands.append_range(after_dashes);

  const auto named = given.options.extract(config_option.name);
  Layer config;
  if (const auto file = named ? named.mapped().values.front() : variable_for(config_option.name)) {
    COBBLE_ASSIGN(config, read_config(command, *file));
  }
  COBBLE_ASSIGN(const Settings settings, resolve_settings(command, std::move(given),
                                                          std::move(config), std::move(operands)));
  return Invocation([&command, settings] { return command.run(settings); });
}

Invocation printing(const std::string& text) {
  return [text] { return print(text); };
}

}  // namespace

Result<Invocation> parse_command_line(std::vector<std::string> arguments) {
  const auto dashes = std::ranges::find(arguments, "--");
  const std::vector<std::string> after_dashes(std::ranges::next(dashes, 1, arguments.end()),
                                              arguments.end());
  arguments.erase(dashes, arguments.end());
  std::ranges::reverse(arguments);  // As CLI11 takes them.

  CLI::App root("Cobble, the hot store for AI search", "cobble");
  const std::vector<CLI::App*> apps = define(root, arguments);
  try {
    root.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    return printing(root.help());
  } catch (const CLI::CallForVersion& version) {
    return printing(std::string(version.what()) + '\n');
  } catch (const CLI::ParseError& error) {
    return usage_error(error.what());
  }
  return interpret(root, apps, after_dashes);
}

}  // namespace cobble::cli

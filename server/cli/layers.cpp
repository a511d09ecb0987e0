#include "cli/layers.hpp"

#include <cobble/protocol.hpp>

#include "cli/quantities.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>

namespace cobble::cli {
namespace {

std::string variable_name(std::string_view option) {
  std::string name = "COBBLE_";
  for (const char letter : option) {
    name += letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
  }
  return name;
}

Options options_of(const Command& command) {
  Options all = command.connects ? connection_options() : Options();
  all.append_range(command.options);
  return all;
}

bool in_section(const Command& command, std::string_view section) {
  return section.empty() ||
         section == (command.group.empty() ? command.name
                                           : command.group.substr(0, command.group.find(' ')));
}

bool takes(const Command& command, std::string_view section, std::string_view name) {
  return in_section(command, section) &&
         std::ranges::contains(options_of(command), name, &Option::name);
}

Layer environment_layer(const Options& options) {
  Layer layer;
  for (const Option& option : options) {
    if (const auto value = variable_for(option.name)) {
      Layer::Given& given = layer.options[option.name];
      given = {variable_name(option.name), {""}};
      for (const char letter : *value) {
        if (option.repeats && letter == ',') {
          given.values.emplace_back();
        } else {
          given.values.back() += letter;
        }
      }
    }
  }
  return layer;
}

/// --url, --data and --catalog are one choice, which the strongest layer makes. Variables or a file
/// may hold all: `data` and `catalog` for the server, and `url` for its clients.
Result<void> choose_store(const Command& command, std::array<Layer, 3>& layers) {
  const auto names = [](const Layer& layer, const char* way) {
    return layer.options.contains(way);
  };
  const Layer& given = layers.front();
  if (names(given, "url") && (names(given, "data") || names(given, "catalog"))) {
    return usage_error(names(given, "data") ? "give --url or --data, not both"
                                            : "give --url or --catalog, not both");
  }
  if (command.connects && names(given, "catalog") && names(given, "data")) {
    return usage_error("give --catalog or --data, not both");
  }
  for (std::size_t rank = 0;
       rank < layers.size() && (command.connects || command.name == "restore"); ++rank) {
    for (const std::string way : {"url", "catalog", "data"}) {
      if (names(layers[rank], way.c_str())) {
        for (Layer& layer : layers) {
          std::erase_if(layer.options, [&](const auto& option) {
            return option.first != way && (option.first == "catalog" || option.first == "data");
          });
        }
        return {};
      }
    }
  }
  return {};
}

Result<void> apply_option(const Option& option, const Layer::Given& given, Settings& settings) {
  if (given.values.size() != 1 && !option.repeats) {
    return usage_error(given.origin + ": expected one value; quote one that has spaces or commas");
  }
  for (const std::string& value : given.values) {
    if (const auto applied = option.apply(settings, value); !applied) {
      return applied.error().within(given.origin);
    }
  }
  return {};
}

Result<void> check_operands(const Command& command, const std::vector<std::string>& operands) {
  const std::string_view name =
      std::string_view(command.operands).substr(0, command.operands.find('.'));
  if (operands.empty() && !name.empty()) {
    return usage_error(fmt::format("{} needs a {}", command.name, name));
  }
  const std::size_t most = name.empty() ? 0 : 1;
  if (operands.size() > most && !command.operands.ends_with("...")) {
    return usage_error("unexpected argument " + protocol::quoted(operands[most]));
  }
  return {};
}

}  // namespace

std::optional<std::string> variable_for(std::string_view option) {
  const char* const value = std::getenv(variable_name(option).c_str());
  return value == nullptr || *value == '\0' ? std::nullopt : std::optional<std::string>(value);
}

Result<Layer> config_layer(const Command& command, const std::string& file,
                           const std::vector<ConfigEntry>& entries) {
  Layer general;
  Layer specific;
  for (const ConfigEntry& entry : entries) {
    std::string name = entry.name;
    std::ranges::replace(name, '_', '-');
    if (std::ranges::none_of(commands(),
                             [&](const Command& any) { return takes(any, entry.section, name); })) {
      return usage_error(fmt::format(
          "{}: there is no option {}", file,
          protocol::quoted(entry.section.empty() ? entry.name : entry.section + '.' + entry.name)));
    }
    if (takes(command, entry.section, name)) {
      (entry.section.empty() ? general : specific).options[name] = {file + ": " + entry.name,
                                                                    entry.values};
    }
  }
  specific.options.merge(general.options);
  return specific;
}

Result<Settings> resolve_settings(const Command& command, Layer command_line, Layer config,
                                  std::vector<std::string> operands) {
  COBBLE_TRY(check_operands(command, operands));
  for (const auto& [name, given] : command_line.options) {
    if (!takes(command, "", name)) {
      return usage_error(fmt::format("{} takes no {}", command.name, given.origin));
    }
  }
  const Options options = options_of(command);
  std::array layers{std::move(command_line), environment_layer(options), std::move(config)};
  COBBLE_TRY(choose_store(command, layers));
  Settings settings{.operands = std::move(operands)};
  for (const Option& option : options) {
    const auto* const layer = std::ranges::find_if(
        layers, [&](const Layer& each) { return each.options.contains(option.name); });
    if (layer != layers.end()) {
      COBBLE_TRY(apply_option(option, layer->options.at(option.name), settings));
    }
  }
  if (command.check != nullptr) {
    COBBLE_TRY(command.check(settings));
  }
  return settings;
}

}  // namespace cobble::cli

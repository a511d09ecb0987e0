// What the definitions of commands are made of.
#pragma once

#include <cobble/protocol.hpp>

#include "cli/commands.hpp"
#include "cli/quantities.hpp"

namespace cobble::cli {

using Text = const std::string&;

/// An option whose text `parse` turns into the setting that `field` gives.
template <typename Field, typename Parse>
Option option(const char* name, const char* value_name, Field field, const Parse& parse,
              const char* help) {
  return {name, value_name, help,
          [field, parse = parse](Settings& settings, Text text) -> Result<void> {
            COBBLE_ASSIGN(field(settings), parse(text));
            return {};
          }};
}

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument names a member.
#define SETTING(member) [](Settings& settings) -> auto& { return settings.member; }

inline Result<std::string> any_text(Text text) { return text; }

/// An empty one is usually a shell variable that was not set.
inline Result<std::string> some_text(Text text) {
  return text.empty() ? Result<std::string>(usage_error("it is empty")) : text;
}

inline Result<std::string> parse_token(Text text) {
  COBBLE_TRY(protocol::check_token(text));
  return text;
}

inline auto count(std::uint32_t least, std::uint32_t most) {
  return [=](Text text) { return parse_count(text, least, most); };
}

inline Result<std::chrono::seconds> parse_seconds(Text text) {
  COBBLE_ASSIGN(const auto duration, parse_duration(text));
  return std::chrono::ceil<std::chrono::seconds>(duration);
}

inline Result<double> parse_bytes(Text text) {
  COBBLE_ASSIGN(const std::uint64_t bytes, parse_size(text));
  return static_cast<double>(bytes);
}

template <typename Enum>
auto one_of(std::vector<std::pair<std::string, Enum>> choices) {
  return [choices = std::move(choices)](Text text) -> Result<Enum> {
    std::string names;
    for (const auto& [name, value] : choices) {
      if (name == text) {
        return value;
      }
      names.append(names.empty() ? "" : ", ").append(name);
    }
    return usage_error("unknown choice " + protocol::quoted(text) + "; choose from " + names);
  };
}

inline Options join(std::initializer_list<Options> parts) {
  Options all;
  for (const Options& part : parts) {
    all.append_range(part);
  }
  return all;
}

/// An option that may be repeated, and adds to the list that `field` gives.
template <typename Field>
Option list_option(const char* name, const char* value_name, Field field, const char* help) {
  return {name, value_name, help,
          [field](Settings& settings, Text text) -> Result<void> {
            COBBLE_ASSIGN(field(settings).emplace_back(), some_text(text));
            return {};
          },
          true};
}

Result<Shard> parse_shard(Text text);

Option table_option();
Option json_option();
/// Of a store that this process opens.
Options store_options();

}  // namespace cobble::cli

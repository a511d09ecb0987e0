// Control messages as JSON. A message's `each_field`, a function of this namespace, lists its
// fields once for both writing and reading.
#pragma once

#include <cobble/protocol.hpp>

#include "base/errors.hpp"
#include "types/options_json.hpp"
#include "wire/fields.hpp"

#include <concepts>

namespace cobble::protocol {

/// Const or not.
template <typename Message, typename Type>
concept Is = std::same_as<std::remove_const_t<Message>, Type>;

/// A class, so that its overloads can call each other in any order.
struct MessageWriter {
  static std::string text(const std::string& value) { return json_text(value); }
  static std::string text(std::integral auto value) { return fmt::to_string(value); }
  static std::string text(ValueType value) { return json_string(to_string(value)); }
  static std::string text(const TableOptions& value) { return options_to_json(value); }
  static std::string text(const TableRequirements& value) { return requirements_to_json(value); }
  static std::string text(WriteToken value) {
    return fmt::format(R"("{}")", static_cast<std::uint64_t>(value));
  }
  static std::string text(Metric::Kind value) {
    return value == Metric::Kind::gauge ? R"("gauge")" : R"("counter")";
  }
  static std::string text(const std::optional<std::uint64_t>& value) {
    return value ? text(*value) : "null";
  }

  template <typename Element>
  static std::string text(const std::vector<Element>& elements) {
    std::string out;
    for (const Element& element : elements) {
      out.append(out.empty() ? "" : ",").append(text(element));
    }
    return fmt::format("[{}]", out);
  }

  template <typename Message>
    requires std::is_class_v<Message>
  static std::string text(const Message& message) {
    std::string out;
    each_field(message, MessageWriter{out});
    return fmt::format("{{{}}}", out);
  }

  void operator()(std::string_view name, const auto& value) const {
    members += fmt::format(R"({}"{}":{})", members.empty() ? "" : ",", name, text(value));
  }

  std::string& members;
};

struct MessageParser {
  template <typename Message>
  static std::vector<Field> fields_of(Message& message) {
    std::vector<Field> fields;
    each_field(message, MessageParser{fields});
    return fields;
  }

  template <typename Value>
  static Result<void> read(JsonReader& json, Value& value) {
    if constexpr (requires { read_value(json, value); }) {
      return read_value(json, value);
    } else {
      return read_fields(json, fields_of(value), Unknown::skip);
    }
  }

  template <typename Element>
  static Result<void> read(JsonReader& json, std::vector<Element>& elements) {
    return json.elements([&] { return read(json, elements.emplace_back()); });
  }

  static Result<void> read(JsonReader& json, Metric::Kind& kind) {
    COBBLE_ASSIGN(const std::string name, json.string());
    kind = name == "gauge" ? Metric::Kind::gauge : Metric::Kind::counter;
    return {};
  }

  void operator()(std::string_view name, auto& value) const {
    gathered.push_back({name, [&value](JsonReader& json) { return read(json, value); }});
  }

  std::vector<Field>& gathered;
};

template <typename Message>
Result<Message> parse_message(std::string_view json, Unknown unknown, Message message = {}) {
  COBBLE_TRY(read_message(json, MessageParser::fields_of(message), unknown));
  return message;
}

std::string write_message(const auto& message) { return MessageWriter::text(message); }

}  // namespace cobble::protocol

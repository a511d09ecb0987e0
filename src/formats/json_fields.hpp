// Picks fields out of a JSON object in the one pass that validates it.
#pragma once

#include "base/json.hpp"

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cobble {

class JsonFields {
 public:
  /// Consumes the value of a field in place of `JsonReader::raw`.
  using Consumer = std::function<Result<void>(JsonReader& json)>;

  /// Asks for a field, of at most 32, and returns its number. In `path` a dot leads into an
  /// object, or is part of a name.
  std::size_t add(std::string path, Consumer consumer = {});

  /// Consumes the next value of `json`, a reader of `text`. It must be an object.
  Result<void> read(JsonReader& json, std::string_view text);
  /// The same, where nothing else may follow.
  Result<void> read(std::string_view text);

  /// The text of the object that was read.
  [[nodiscard]] std::string_view object() const { return object_; }
  /// Whether it has a member that leads to none of the fields.
  [[nodiscard]] bool has_others() const { return has_others_; }
  [[nodiscard]] bool has(std::size_t field) const { return fields_[field].count > 0; }
  [[nodiscard]] const std::string& path(std::size_t field) const { return fields_[field].path; }
  /// The text of its value. A field that is missing or repeated is an error.
  Result<std::string_view> get(std::size_t field) const;
  /// The same, for a field that must be a string.
  Result<std::string> get_string(std::size_t field) const;

 private:
  struct Field {
    std::string path;
    Consumer consumer;
    std::string_view text;
    std::size_t count = 0;
  };

  /// The fields whose paths lead into one object, and how much of those paths that took.
  struct Level {
    JsonReader& json;
    std::string_view text;
    std::uint32_t fields;
    std::size_t prefix_bytes;
    std::size_t depth;
  };

  Result<void> read_members(const Level& level);
  Result<void> read_member(const Level& level, std::string_view name);

  std::vector<Field> fields_;
  std::string_view object_;
  bool has_others_ = false;
};

/// The names in a valid JSON object.
std::vector<std::string> member_names(std::string_view object);

}  // namespace cobble

// The parts of an item that a read asks for.
#pragma once

#include "base/json.hpp"

#include <map>
#include <span>
#include <variant>

namespace cobble::dynamodb {

using Names = std::map<std::string, std::string, std::less<>>;

class Projection {
 public:
  /// Such as "a, b.#c[2]".
  static Result<Projection> parse(std::string_view expression, const Names& names);
  static Result<Projection> of_attributes(std::span<const std::string> attributes);

  /// It takes the whole item.
  [[nodiscard]] bool empty() const { return parts_.empty(); }
  /// `item` is an object of attributes in DynamoDB's JSON.
  Result<void> append(std::string& out, std::string_view item) const;

 private:
  /// A member of a map, or an element of a list.
  using Step = std::variant<std::string, std::uint32_t>;

  Result<void> add(std::span<const Step> path);
  Result<void> append_parts(std::string& out, JsonReader& json) const;
  Result<void> append_part(std::string& out, JsonReader& json, const Step& step,
                           std::size_t start) const;
  Result<void> append_attribute(std::string& out, JsonReader& json) const;
  [[nodiscard]] bool is_of_list() const { return parts_.front().first.index() == 1; }

  std::vector<std::pair<Step, Projection>> parts_;
};

}  // namespace cobble::dynamodb

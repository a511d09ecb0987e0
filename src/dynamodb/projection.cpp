#include "dynamodb/projection.hpp"

#include "base/ascii.hpp"
#include "base/errors.hpp"
#include "base/split.hpp"

#include <charconv>
#include <set>

namespace cobble::dynamodb {
namespace {

// DynamoDB's own limits.
constexpr std::size_t most_expression_bytes = 4096;
constexpr std::size_t most_steps = 32;

Error bad_projection(std::string_view why) {
  return fail(ErrorCode::invalid_argument, "Invalid ProjectionExpression: {}", why);
}

Error syntax_error(std::string_view near) {
  return bad_projection("Syntax error; near: " + quote(near));
}

bool take(std::string_view& text, char sign) {
  const bool is_next = (text = trim_start(text)).starts_with(sign);
  text = trim_start(text.substr(is_next ? 1 : 0));
  return is_next;
}

Result<std::string> take_name(std::string_view& text, const Names& names,
                              std::set<std::string_view>& used) {
  const bool stands_in = text.starts_with('#');
  const auto is_part = [](char letter) { return is_letter_or_digit(letter) || letter == '_'; };
  const std::string_view word(
      text.begin(), std::find_if_not(text.begin() + (stands_in ? 1 : 0), text.end(), is_part));
  if (word.empty() || is_digit(word[0])) {
    return syntax_error(text);
  }
  text.remove_prefix(word.size());
  if (!stands_in) {
    return std::string(word);
  }
  const auto found = names.find(word);
  if (found == names.end()) {
    return bad_projection(
        "An expression attribute name used in the document path is not defined; attribute name: " +
        quote(word));
  }
  used.insert(word);
  return found->second;
}

}  // namespace

Result<Projection> Projection::parse(std::string_view expression, const Names& names) {
  if (trim(expression).empty() || expression.size() > most_expression_bytes) {
    return bad_projection(fmt::format("The expression can not be empty, or longer than {} bytes",
                                      most_expression_bytes));
  }
  Projection projection;
  std::set<std::string_view> used;
  for (const std::string_view whole : split(expression, ',')) {
    std::string_view text = trim(whole);
    std::vector<Step> path;
    do {
      COBBLE_ASSIGN(path.emplace_back(), take_name(text, names, used));
      while (take(text, '[')) {
        std::uint32_t index = 0;
        const auto [end, error] = std::from_chars(text.begin(), text.end(), index);
        if (text = {end, text.end()}; error != std::errc() || !take(text, ']')) {
          return syntax_error(whole);
        }
        path.emplace_back(index);
      }
    } while (take(text, '.'));
    COBBLE_TRY(text.empty() ? Result<void>() : syntax_error(text));
    COBBLE_TRY(path.size() <= most_steps
                   ? projection.add(path)
                   : bad_projection("The document path has too many nesting levels"));
  }
  for (const auto& [name, meaning] : names) {
    if (!used.contains(name)) {
      return fail(ErrorCode::invalid_argument,
                  "Value provided in ExpressionAttributeNames unused in expressions: {}",
                  quote(name));
    }
  }
  return projection;
}

Result<Projection> Projection::of_attributes(std::span<const std::string> attributes) {
  if (attributes.empty() || attributes.size() > most_expression_bytes) {
    return fail(ErrorCode::invalid_argument, "AttributesToGet has 1 to {} names",
                most_expression_bytes);
  }
  Projection projection;
  for (const Step step : attributes) {
    if (!projection.add({&step, 1})) {
      return fail(ErrorCode::invalid_argument, "Duplicate value in attribute name: {}",
                  quote(std::get<0>(step)));
    }
  }
  return projection;
}

Result<void> Projection::add(std::span<const Step> path) {
  if (path.empty()) {
    return {};
  }
  if (!empty() && is_of_list() != (path[0].index() == 1)) {
    return bad_projection(
        "Two document paths conflict with each other; must remove or rewrite one of these paths");
  }
  const auto known = std::ranges::find(parts_, path[0], &decltype(parts_)::value_type::first);
  if (known == parts_.end()) {
    return parts_.emplace_back(path[0], Projection()).second.add(path.subspan(1));
  }
  return known->second.empty() || path.size() == 1
             ? bad_projection(
                   "Two document paths overlap with each other; must remove or rewrite one of "
                   "these paths")
             : known->second.add(path.subspan(1));
}

Result<void> Projection::append(std::string& out, std::string_view item) const {
  JsonReader json(item);
  COBBLE_TRY(append_parts(out += '{', json));
  out += '}';
  return {};
}

/// These three consume a value, and append nothing if it has none of the parts.
Result<void> Projection::append_parts(std::string& out, JsonReader& json) const {
  const std::size_t start = out.size();
  std::uint32_t index = 0;
  return is_of_list() ? json.elements([&] { return append_part(out, json, index++, start); })
                      : json.members([&](std::string_view name) {
                          return append_part(out, json, std::string(name), start);
                        });
}

Result<void> Projection::append_part(std::string& out, JsonReader& json, const Step& step,
                                     std::size_t start) const {
  const auto wanted = std::ranges::find(parts_, step, &decltype(parts_)::value_type::first);
  if (wanted == parts_.end()) {
    COBBLE_TRY(json.raw());
    return {};
  }
  const std::size_t before = out.size();
  out += before > start ? "," : "";
  out += is_of_list() ? "" : json_string(std::get<0>(step)) + ':';
  const std::size_t opened = out.size();
  COBBLE_TRY(wanted->second.append_attribute(out, json));
  out.resize(out.size() > opened ? out.size() : before);
  return {};
}

Result<void> Projection::append_attribute(std::string& out, JsonReader& json) const {
  if (empty()) {
    COBBLE_ASSIGN(const std::string_view whole, json.raw());
    out += whole;
    return {};
  }
  return json.members([&](std::string_view type) -> Result<void> {
    if (type != (is_of_list() ? "L" : "M")) {
      COBBLE_TRY(json.raw());
      return {};
    }
    std::string parts;
    COBBLE_TRY(append_parts(parts, json));
    if (!parts.empty()) {
      out.append(is_of_list() ? R"({"L":[)" : R"({"M":{)")
          .append(parts)
          .append(is_of_list() ? "]}" : "}}");
    }
    return {};
  });
}

}  // namespace cobble::dynamodb

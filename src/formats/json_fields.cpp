#include "formats/json_fields.hpp"

#include "base/errors.hpp"
#include "formats/text.hpp"

#include <bit>

namespace cobble {
namespace {

/// Says which names there are, in the innermost object that `path` reaches.
std::string describe_neighbours(std::string_view object, std::string_view path) {
  const std::size_t dot = path.rfind('.');
  if (dot == nowhere) {
    return "the record has " + quote_names(member_names(object));
  }
  JsonFields fields;
  const std::size_t parent = fields.add(std::string(path.substr(0, dot)));
  const auto text = fields.read(object) && fields.has(parent) ? fields.get(parent) : Error{};
  if (!text || !text->starts_with('{')) {
    return describe_neighbours(object, path.substr(0, dot));
  }
  return fmt::format("{} has {}", quote(path.substr(0, dot)), quote_names(member_names(*text)));
}

}  // namespace

std::size_t JsonFields::add(std::string path, Consumer consumer) {
  fields_.push_back({.path = std::move(path), .consumer = std::move(consumer), .text = {}});
  return fields_.size() - 1;
}

Result<void> JsonFields::read(JsonReader& json, std::string_view text) {
  for (Field& field : fields_) {
    field.count = 0;
  }
  has_others_ = false;
  json.peek();
  const std::size_t start = json.offset();
  const auto all = static_cast<std::uint32_t>((std::uint64_t{1} << fields_.size()) - 1);
  COBBLE_TRY(read_members({json, text, all, 0, 1}));
  object_ = text.substr(start, json.offset() - start);
  return {};
}

Result<void> JsonFields::read(std::string_view text) {
  JsonReader json(text);
  COBBLE_TRY(read(json, text));
  return json.finish();
}

Result<void> JsonFields::read_members(const Level& level) {
  return level.json.members(
      [this, &level](std::string_view name) { return read_member(level, name); });
}

Result<void> JsonFields::read_member(const Level& level, std::string_view name) {
  std::uint32_t here = 0;
  std::uint32_t inside = 0;
  const Consumer* consumer = nullptr;
  for (std::uint32_t left = level.fields; left != 0; left &= left - 1) {
    const int number = std::countr_zero(left);
    const Field& field = fields_[number];
    const std::string_view rest = std::string_view(field.path).substr(level.prefix_bytes);
    if (rest == name) {
      here |= 1U << number;
      consumer = field.consumer ? &field.consumer : consumer;
    } else if (rest.size() > name.size() && rest[name.size()] == '.' && rest.starts_with(name)) {
      inside |= 1U << number;
    }
  }
  has_others_ = has_others_ || (level.depth == 1 && (here | inside) == 0);

  JsonReader& json = level.json;
  const bool is_object = json.peek() == JsonKind::object;
  const std::size_t start = json.offset();
  if (inside != 0 && is_object) {
    COBBLE_TRY(read_members(
        {json, level.text, inside, level.prefix_bytes + name.size() + 1, level.depth + 1}));
  } else if (consumer != nullptr) {
    COBBLE_TRY((*consumer)(json));
  } else {
    COBBLE_TRY(json.raw(level.depth));
  }
  for (; here != 0; here &= here - 1) {
    Field& field = fields_[std::countr_zero(here)];
    field.text = trim_end(level.text.substr(start, json.offset() - start));
    ++field.count;
  }
  return {};
}

Result<std::string_view> JsonFields::get(std::size_t field) const {
  const Field& found = fields_[field];
  if (found.count == 0) {
    return fail(ErrorCode::invalid_value, "there is no field {}; {}", quote(found.path),
                describe_neighbours(object_, found.path));
  }
  if (found.count > 1) {
    return fail(ErrorCode::invalid_value, "field {} is ambiguous: the record has it {} times",
                quote(found.path), found.count);
  }
  return found.text;
}

Result<std::string> JsonFields::get_string(std::size_t field) const {
  COBBLE_ASSIGN(const std::string_view text, get(field));
  auto string = JsonReader(text).string();
  return string ? std::move(string) : string.error().within(quote(path(field)));
}

std::vector<std::string> member_names(std::string_view object) {
  std::vector<std::string> names;
  JsonReader json(object);
  const auto listed = json.members([&](std::string_view name) -> Result<void> {
    names.emplace_back(name);
    COBBLE_TRY(json.raw());
    return {};
  });
  return listed ? names : std::vector<std::string>();
}

}  // namespace cobble

#include "formats/passage_fields.hpp"

#include "base/errors.hpp"
#include "formats/number_list.hpp"
#include "formats/text.hpp"
#include "types/pages/elements.hpp"
#include "types/pages/page_json.hpp"

#include <algorithm>
#include <array>

namespace cobble {
namespace {

/// As text, these would silently sort first.
constexpr auto spreadsheet_errors = std::to_array<std::string_view>(
    {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"});

/// Consumes an object, and gives it without the members at `paths` and any that this leaves empty.
Result<std::string> without(JsonReader& json, std::span<const std::string_view> paths,
                            const std::string& prefix = "") {
  std::string kept;
  COBBLE_TRY(json.members([&](std::string_view name) -> Result<void> {
    const std::string path = prefix + std::string(name);
    const auto lies_inside = [&path](std::string_view each) {
      return each.starts_with(path) && each.substr(path.size()).starts_with('.');
    };
    std::string value;
    if (json.peek() == JsonKind::object && std::ranges::any_of(paths, lies_inside)) {
      COBBLE_ASSIGN(value, without(json, paths, path + '.'));
    } else {
      COBBLE_ASSIGN(const std::string_view raw, json.raw());
      value = std::ranges::contains(paths, path) ? "" : raw;
    }
    if (!value.empty()) {
      append_json_string(kept += kept.empty() ? '{' : ',', name);
      kept.append(":").append(value);
    }
    return {};
  }));
  return kept.empty() ? kept : kept + '}';
}

}  // namespace

PassageFields::PassageFields(JsonFields& fields, std::size_t key, const ImportOptions& options,
                             OrderKind strings)
    : fields_(fields),
      key_(key),
      text_(fields.add(options.text.value_or("text"))),
      needs_vector_(!options.vectors && (options.vector || options.embedding)),
      strings_(strings) {
  if (!options.vectors) {
    vector_ = fields.add(options.vector.value_or("vector"), [this](JsonReader& json) {
      const Result<void> read = read_vector(json);
      return read ? read : read.error().within(quote(fields_.path(*vector_)));
    });
  }
  if (options.order) {
    order_ = fields.add(*options.order);
  }
}

Result<void> PassageFields::read_vector(JsonReader& json) {
  values_.clear();
  if (json.peek() == JsonKind::null && !needs_vector_) {
    COBBLE_TRY(json.raw());
    return {};
  }
  if (json.peek() == JsonKind::string) {
    COBBLE_ASSIGN(const std::string_view list, json.string(unescaped_));
    COBBLE_TRY(parse_number_list(list, values_));
  } else {
    COBBLE_TRY(json.floats(values_, max_dimensions));
  }
  return pages::check_dimensions(values_.size());
}

Result<void> PassageFields::add(std::string_view key, Origin origin, RecordSink& records) {
  PassageLine line{.key = std::string(key), .origin = origin};
  COBBLE_ASSIGN(line.text, fields_.get_string(text_));
  if (vector_ && (needs_vector_ || fields_.has(*vector_))) {
    COBBLE_TRY(fields_.get(*vector_));
    line.vector = values_;
  }
  if (order_) {
    COBBLE_TRY(read_order(line));
  }
  COBBLE_TRY(read_other_fields(line));
  return records.add_passage(std::move(line));
}

Result<void> PassageFields::read_order(PassageLine& line) const {
  COBBLE_ASSIGN(const std::string_view text, fields_.get(*order_));
  JsonReader json(text);
  const JsonKind kind = json.peek();
  if (kind == JsonKind::number) {
    line.order_kind = OrderKind::number;
    line.order = text;
    return {};
  }
  if (kind == JsonKind::string) {
    line.order_kind = strings_;
    COBBLE_ASSIGN(const std::string order, json.string());
    line.order = trim(order);
  }
  if (line.order.empty()) {
    return fail(ErrorCode::invalid_value, "--order needs a number or a text, but field {} is {}",
                quote(fields_.path(*order_)), kind == JsonKind::string ? "empty" : describe(kind));
  }
  if (std::ranges::contains(spreadsheet_errors, line.order)) {
    return fail(ErrorCode::invalid_value, "--order needs a number or a text, but field {} is {}",
                quote(fields_.path(*order_)), "the spreadsheet error " + line.order);
  }
  return {};
}

Result<void> PassageFields::read_other_fields(PassageLine& line) const {
  std::vector<std::string_view> taken{fields_.path(text_)};
  std::string object(fields_.object());
  if (vector_ && fields_.has(*vector_)) {
    taken.emplace_back(fields_.path(*vector_));
    // The vector is most of the record, and need not be parsed again.
    COBBLE_ASSIGN(const std::string_view vector, fields_.get(*vector_));
    object.replace(vector.data() - fields_.object().data(), vector.size(), "0");
  }
  // The key is the same in every passage, so it becomes a field of the page.
  if (const std::string& name = fields_.path(key_); name != "passages") {
    COBBLE_ASSIGN(const std::string_view key, fields_.get(key_));
    if (name.find('.') == nowhere) {
      JsonReader json(key);
      COBBLE_TRY(pages::append_field(line.page_fields, pages::FieldsOf::page, name, json));
      taken.emplace_back(name);
    }
  }
  JsonReader json(object);
  COBBLE_ASSIGN(const std::string others, without(json, taken));
  COBBLE_ASSIGN(line.fields, pages::canonical_fields(others, pages::FieldsOf::passage));
  return {};
}

}  // namespace cobble

#include "types/pages/page_json.hpp"

#include "base/errors.hpp"
#include "types/pages/elements.hpp"
#include "types/pages/encode.hpp"
#include "types/pages/layout.hpp"
#include "types/table_rules.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace cobble {
namespace pages {
namespace {

Error given_twice(std::string_view name) {
  return fail(ErrorCode::invalid_value, "{} is given twice", quote(name));
}

/// Says where an error lies, and that it is the value's fault unless the JSON is malformed.
Result<void> in_part(const Result<void>& outcome, const auto& name_part) {
  if (outcome) {
    return outcome;
  }
  Error error = outcome.error().within(name_part());
  error.code = error.code == ErrorCode::invalid_argument ? ErrorCode::invalid_value : error.code;
  return error;
}

class PageParser {
 public:
  PageParser(JsonReader& json, VectorType type) : json_(json), type_(type) {}

  Result<void> parse(std::string& out) {
    if (const JsonKind kind = json_.peek(); kind != JsonKind::object) {
      COBBLE_TRY(json_.raw());
      return fail(ErrorCode::invalid_value,
                  R"(a page is an object with "passages", but this is {})", describe(kind));
    }
    COBBLE_TRY(json_.members([this](std::string_view name) { return read_page_member(name); }));
    if (!has_passages_) {
      return fail(ErrorCode::invalid_value, R"(a page needs "passages")");
    }
    page_.fields = page_fields_;
    std::string_view rest = strings_;
    for (const auto& [text_bytes, fields_bytes] : sizes_) {
      page_.passages.push_back({rest.substr(0, text_bytes), rest.substr(text_bytes, fields_bytes)});
      rest.remove_prefix(text_bytes + fields_bytes);
    }
    for (const Column& column : columns_) {
      page_.embeddings.push_back({column.name, column.values});
    }
    return assemble(page_, type_, out);
  }

 private:
  /// One embedding of the passages so far.
  struct Column {
    std::string name;
    std::vector<float> values{};
    std::size_t vectors = 0;
  };

  Result<void> read_page_member(std::string_view name) {
    if (name != "passages") {
      return append_field(page_fields_, FieldsOf::page, name, json_);
    }
    if (std::exchange(has_passages_, true)) {
      return given_twice(name);
    }
    const bool is_array = json_.peek() == JsonKind::array;
    return in_part(json_.elements([this] { return read_passage(); }), [&] {
      return is_array ? fmt::format("passage {}", sizes_.size()) : quote(name);
    });
  }

  Result<void> read_passage() {
    text_bytes_.reset();
    fields_.clear();
    COBBLE_TRY(json_.members([this](std::string_view name) {
      return in_part(read_passage_member(name), [name] { return quote(name); });
    }));
    if (!text_bytes_) {
      return fail(ErrorCode::invalid_value, R"(it needs "text")");
    }
    strings_ += fields_;
    std::uint64_t bytes = strings_.size() + (sizes_.size() * 2 * sizeof(std::uint32_t));
    for (const Column& column : columns_) {
      if (column.vectors == sizes_.size()) {
        return uneven(column.name, "lacks", "has");
      }
      bytes += column.values.size() * element_bytes(type_);
    }
    COBBLE_TRY(check_value_size(bytes));
    sizes_.emplace_back(*text_bytes_, fields_.size());
    return {};
  }

  Result<void> read_passage_member(std::string_view name) {
    if (name == "text") {
      if (text_bytes_) {
        return given_twice(name);
      }
      COBBLE_ASSIGN(const std::string_view text, json_.string(unescaped_));
      strings_ += text;
      text_bytes_ = text.size();
      return {};
    }
    if (name == "vector") {
      return read_vector(default_embedding);
    }
    if (name != "vectors") {
      return append_field(fields_, FieldsOf::passage, name, json_);
    }
    if (json_.peek() == JsonKind::null) {
      COBBLE_TRY(json_.raw());
      return {};
    }
    return json_.members([this](std::string_view embedding) {
      page_.names_default = page_.names_default || embedding == default_embedding;
      return in_part(read_vector(embedding), [embedding] { return quote(embedding); });
    });
  }

  Result<void> read_vector(std::string_view name) {
    if (json_.peek() == JsonKind::null) {
      COBBLE_TRY(json_.raw());
      return {};
    }
    COBBLE_ASSIGN(Column* const column, column_called(name));
    if (column->vectors > sizes_.size()) {
      return given_twice(name);
    }
    const std::size_t before = column->values.size();
    COBBLE_TRY(json_.floats(column->values, max_dimensions));
    const std::size_t dimensions = column->values.size() - before;
    COBBLE_TRY(check_dimensions(dimensions));
    if (dimensions * column->vectors != before) {
      return fail(ErrorCode::invalid_value, "it has {} dimensions, and that of passage 0 has {}",
                  dimensions, before / column->vectors);
    }
    ++column->vectors;
    return {};
  }

  Result<Column*> column_called(std::string_view name) {
    if (const auto found = std::ranges::find(columns_, name, &Column::name);
        found != columns_.end()) {
      return &*found;
    }
    if (!sizes_.empty()) {
      return uneven(name, "has", "lacks");
    }
    if (columns_.size() == max_embeddings) {
      return fail(ErrorCode::too_large, "a page has at most {} embeddings", max_embeddings);
    }
    return &columns_.emplace_back(Column{.name = std::string(name)});
  }

  static Error uneven(std::string_view name, std::string_view here, std::string_view there) {
    return fail(ErrorCode::invalid_value,
                "it {} embedding {}, which passage 0 {}; a page's passages have the same ones",
                here, quote(name), there);
  }

  JsonReader& json_;
  VectorType type_;
  Page page_;
  bool has_passages_ = false;
  std::string page_fields_;
  std::vector<Column> columns_;
  std::string strings_;  // The text and then the fields of each passage.
  std::vector<std::pair<std::size_t, std::size_t>> sizes_;
  // Of the passage at hand:
  std::optional<std::size_t> text_bytes_;
  std::string fields_;
  std::string unescaped_;
};

/// Each number in the fewest digits that read back as the same float.
void append_floats(std::string& out, std::span<const float> values) {
  constexpr std::size_t longest = 16;
  const std::size_t start = out.size();
  out.resize(start + (values.size() * (longest + 1)) + 1);
  char* next = &out[start];
  for (const float value : values) {
    *next++ = ',';
    next = std::to_chars(next, next + longest, value).ptr;
  }
  *next++ = ']';
  out[start] = '[';
  out.resize(next - out.data());
}

/// The members of a JSON object.
std::string_view inside(std::string_view object) {
  return object.size() < 2 ? std::string_view() : object.substr(1, object.size() - 2);
}

void append_vectors(std::string& out, const PageView& page,
                    std::span<const EmbeddingView> embeddings, std::size_t passage) {
  std::vector<float> values;
  const auto append = [&](const EmbeddingView& embedding) {
    values.clear();
    embedding.append_to(values, passage);
    append_floats(out, values);
  };
  const auto is_short = [&page](const EmbeddingView& embedding) {
    return !page.names_default() && embedding.name() == default_embedding;
  };
  if (const auto found = std::ranges::find_if(embeddings, is_short); found != embeddings.end()) {
    out += R"(,"vector":)";
    append(*found);
  }
  bool opened = false;
  for (const EmbeddingView& embedding : embeddings) {
    if (!is_short(embedding)) {
      append_json_string(out += std::exchange(opened, true) ? "," : R"(,"vectors":{)",
                         embedding.name());
      out += ':';
      append(embedding);
    }
  }
  out += opened ? "}" : "";
}

}  // namespace

Result<void> parse_page(JsonReader& json, VectorType type, std::string& out) {
  return PageParser(json, type).parse(out);
}

void append_page_json(std::string& out, const PageView& page) {
  const std::vector<EmbeddingView> embeddings = page.embeddings();
  out.append("{").append(inside(page.fields())).append(page.fields().empty() ? "" : ",");
  out += R"("passages":[)";
  for (std::size_t index = 0; index < page.size(); ++index) {
    const Passage passage = page[index];
    append_json_string(out += index == 0 ? R"({"text":)" : R"(,{"text":)", passage.text);
    out.append(passage.fields.empty() ? "" : ",").append(inside(passage.fields));
    append_vectors(out, page, embeddings, index);
    out += '}';
  }
  out += "]}";
}

Result<void> append_field(std::string& fields, FieldsOf owner, std::string_view name,
                          JsonReader& json) {
  const bool of_page = owner == FieldsOf::page;
  if (of_page ? name == "passages" : name == "text" || name == "vector" || name == "vectors") {
    return fail(ErrorCode::invalid_value,
                "{} cannot be one of the other fields of a {}, where that name has a meaning",
                quote(name), of_page ? "page" : "passage");
  }
  COBBLE_ASSIGN(const std::string_view value, json.raw(of_page ? 1 : 3));
  if (fields.empty()) {
    fields = '{';
  } else {
    fields.back() = ',';
  }
  append_json_string(fields, name);
  append_compact_json(fields += ':', value);
  fields += '}';
  return {};
}

Result<std::string> canonical_fields(std::string_view object, FieldsOf owner) {
  std::string fields;
  if (!object.empty()) {
    JsonReader json(object);
    const auto read = json.members(
        [&](std::string_view name) { return append_field(fields, owner, name, json); });
    COBBLE_TRY(in_part(read ? json.finish() : read, [] { return "its fields"; }));
  }
  return fields;
}

}  // namespace pages

Result<std::string> page_from_json(std::string_view json, VectorType type) {
  JsonReader reader(json);
  std::string out;
  COBBLE_TRY(pages::parse_page(reader, type, out));
  COBBLE_TRY(reader.finish());
  return out;
}

std::string PageView::to_json() const {
  std::string out;
  pages::append_page_json(out, *this);
  return out;
}

}  // namespace cobble

#include "wire/selection_json.hpp"

#include "base/json.hpp"
#include "types/pages/selection.hpp"

#include <array>
#include <charconv>

namespace cobble::protocol {
namespace {

void append_number(std::string& out, auto number) {
  std::array<char, 32> digits{};
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

void append_fields(std::string& out, std::string_view fields) {
  if (!fields.empty()) {
    out.append(R"(,"fields":)").append(fields);
  }
}

}  // namespace

void append_selected_page(std::string& out, std::string_view raw) {
  const Result<SelectedPage> page = pages::decode_result(raw);
  if (!page) {
    out += R"(,"status":"unavailable")";
    return;
  }
  const bool found = page->status == PageStatus::found;
  out += found ? R"(,"status":"found")" : R"(,"status":"no_embedding")";
  append_fields(out, page->fields);
  if (!found) {
    return;
  }
  out += R"(,"passages":[)";
  for (const SelectedPassage& passage : page->passages) {
    append_number(out += out.back() == '[' ? R"({"index":)" : R"(,{"index":)", passage.index);
    append_number(out += R"(,"score":)", passage.score);
    append_json_string(out += R"(,"text":)", passage.text);
    append_fields(out, passage.fields);
    out += '}';
  }
  out += ']';
}

}  // namespace cobble::protocol

#include "formats/number_list.hpp"

#include <cobble/page.hpp>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "formats/text.hpp"

namespace cobble {
namespace {

Result<void> parse_json_list(std::string_view list, std::vector<float>& values) {
  values.clear();
  JsonReader json(list);
  COBBLE_TRY(json.floats(values, max_dimensions));
  return json.finish();
}

/// The same numbers as a JSON array. Spaces separate them only in a list without any comma.
std::string as_json(std::string_view numbers) {
  const bool spaced = numbers.find(',') == nowhere;
  std::string json = "[";
  for (std::size_t at = 0; at < numbers.size(); ++at) {
    const char letter = numbers[at];
    const char next = at + 1 < numbers.size() ? numbers[at + 1] : ']';
    json += letter;
    if (letter == '.' && (next < '0' || next > '9')) {
      json += '0';
    } else if (spaced && is_white_space(letter) && !is_white_space(next)) {
      json += ',';
    }
  }
  return json + ']';
}

}  // namespace

Result<void> parse_number_list(std::string_view list, std::vector<float>& values) {
  list = trim(list);
  if (parse_json_list(list, values)) {
    return {};
  }
  const std::string ends = list.size() < 2 ? "" : std::string{list.front(), list.back()};
  if (ends != "[]" && ends != "()" && ends != "{}") {
    return fail(ErrorCode::invalid_value,
                "{} is not a list of numbers in brackets, like [0.1, 0.2]", quote(list));
  }
  if (list.find("...") != nowhere) {
    return fail(ErrorCode::invalid_value,
                "the list was printed with '...' in place of most of its numbers; save it again "
                "with tolist(), or as a .npy file");
  }
  return parse_json_list(as_json(trim(list.substr(1, list.size() - 2))), values);
}

}  // namespace cobble

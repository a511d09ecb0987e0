#include "formats/json_splitter.hpp"

#include "base/errors.hpp"
#include "base/json.hpp"
#include "formats/text.hpp"

#include <array>

namespace cobble {
namespace {

/// Sizes and offsets are unknown while more input could change them.
using Size = std::optional<std::size_t>;

enum class Ending : std::uint8_t { closed, broken, not_yet };

struct Extent {
  std::size_t size;
  Ending ending;
};

constexpr auto is_structural = [] {
  std::array<bool, 256> table{};
  for (const char letter : std::string_view("\"{}[]")) {
    table[letter] = true;
  }
  return table;
}();

/// `text` begins with the opening quote.
Extent scan_string(std::string_view text) {
  std::size_t end = text.find('"', 1);
  while (end != nowhere && (end - text.find_last_not_of('\\', end - 1)) % 2 == 0) {
    end = text.find('"', end + 1);
  }
  if (const std::size_t line_end = text.substr(0, end).find('\n'); line_end != nowhere) {
    return {line_end, Ending::broken};
  }
  return end == nowhere ? Extent{text.size(), Ending::not_yet} : Extent{end + 1, Ending::closed};
}

/// Follows the brackets of the object, array or string with which `text` begins.
Extent scan_nested(std::string_view text) {
  std::size_t depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (!is_structural[static_cast<unsigned char>(letter)]) {
      continue;
    }
    if (letter == '"') {
      const Extent string = scan_string(text.substr(at));
      if (string.ending != Ending::closed) {
        return {at + string.size, string.ending};
      }
      at += string.size - 1;
    } else if (letter == '{' || letter == '[') {
      // Where no value can begin, this is the next record, after one that was cut short.
      if (at > 0 && std::string_view(":,[").find(trim_end(text.substr(0, at)).back()) == nowhere) {
        return {at, Ending::broken};
      }
      ++depth;
    } else {
      --depth;
    }
    if (depth == 0) {
      return {at + 1, Ending::closed};
    }
  }
  return {text.size(), Ending::not_yet};
}

Size found_or_end(std::size_t found, std::string_view text, bool ended) {
  if (found != nowhere) {
    return found;
  }
  return ended ? Size(text.size()) : std::nullopt;
}

std::optional<Extent> scan_element(std::string_view text, bool ended) {
  if (text.front() == '{' || text.front() == '[' || text.front() == '"') {
    const Extent extent = scan_nested(text);
    return extent.ending != Ending::not_yet || ended ? std::optional(extent) : std::nullopt;
  }
  const Size size = found_or_end(text.find_first_of(",]"), text, ended);
  if (!size) {
    return std::nullopt;
  }
  return Extent{*size, *size > 0 ? Ending::closed : Ending::broken};
}

class JsonSplitter {
 public:
  explicit JsonSplitter(TextCutter& cutter) : cutter_(cutter) {}

  Result<void> split() {
    bool saw_object = false;
    while (true) {
      COBBLE_ASSIGN(const std::optional<char> first, next_letter());
      if (!first) {
        return {};
      }
      if (first == '[' && !saw_object) {
        COBBLE_TRY(split_array());
        continue;
      }
      saw_object = true;
      COBBLE_ASSIGN(const std::size_t size,
                    cutter_.measure([this](std::string_view text, bool end) {
                      return record_size(text, end);
                    }));
      tangled_bytes_ -= std::min(tangled_bytes_, size);
      COBBLE_TRY(cutter_.take(size));
    }
  }

 private:
  /// Skips white space, and the byte order marks of files that were joined.
  Result<std::optional<char>> next_letter() {
    while (true) {
      const std::string_view text = cutter_.rest();
      const std::string_view space = text.substr(0, text.size() - trim_start(text).size());
      indent_ = space.size() - (space.rfind(cutter_.line_end()) + 1);
      cutter_.skip(space.size());
      const std::string_view rest = cutter_.rest();
      if (rest.size() < byte_order_mark.size() && !cutter_.ended()) {
        COBBLE_TRY(cutter_.read_more());
      } else if (rest.starts_with(byte_order_mark)) {
        cutter_.skip(byte_order_mark.size());
      } else {
        return rest.empty() ? std::nullopt : std::optional(rest.front());
      }
    }
  }

  Size record_size(std::string_view text, bool ended) {
    if (text.front() != '{') {
      return found_or_end(text.find(cutter_.line_end()), text, ended);
    }
    if (const Size size = whole_line(text)) {
      return size;
    }
    if (!ended && tangled_bytes_ == text.size() && text.size() < chunk_bytes / 4) {
      tangled_bytes_ = 0;  // Only the end of the buffer cut this line; read the rest of it.
      return std::nullopt;
    }
    const Extent extent = scan_nested(text);
    if (extent.ending == Ending::closed) {
      // What else is on its line makes it a bad record, unless that is another object.
      const std::size_t after = text.find_first_not_of(" \t", extent.size);
      if (after != nowhere && (text[after] == '{' || text[after] == '\r')) {
        return extent.size;
      }
      return found_or_end(text.find(cutter_.line_end(), extent.size), text, ended);
    }
    if (extent.ending == Ending::not_yet && !ended) {
      return std::nullopt;
    }
    return found_or_end(next_object(text), text, ended);
  }

  /// The fast way, for JSON Lines: no object has a "}" that is followed by a "{".
  Size whole_line(std::string_view text) {
    if (tangled_bytes_ > 0) {
      return std::nullopt;
    }
    const std::string_view line = text.substr(0, text.find(cutter_.line_end()));
    const std::string_view record = trim_end(line);
    if (record.ends_with('}') && trim_start(text.substr(line.size())).starts_with('{')) {
      return record.size();
    }
    tangled_bytes_ = record.size();
    return std::nullopt;
  }

  /// The end of the line before the next object that is indented no further than this one.
  [[nodiscard]] std::size_t next_object(std::string_view text) const {
    std::size_t end = text.find(cutter_.line_end());
    for (; end != nowhere; end = text.find(cutter_.line_end(), end + 1)) {
      const std::string_view start = text.substr(end + 1, indent_ + 1);
      const std::size_t first = start.find_first_not_of(" \t");
      if (first != nowhere && start[first] == '{') {
        break;
      }
    }
    return end;
  }

  Result<void> split_array() {
    cutter_.skip(1);
    COBBLE_ASSIGN(std::optional<char> next, next_letter());
    for (std::uint64_t element = 1; next && (next != ']' || element > 1); ++element) {
      COBBLE_TRY(take_element(element));
      COBBLE_ASSIGN(next, next_letter());
      if (next != ',') {
        break;
      }
      cutter_.skip(1);
      COBBLE_ASSIGN(next, next_letter());
    }
    if (next != ']') {
      return fail(ErrorCode::invalid_json, "{}: invalid JSON: {}", cutter_.place(),
                  next ? "expected ',' or ']' before " + quote(cutter_.rest().substr(0, 20))
                       : "the file ends before the array does");
    }
    cutter_.skip(1);
    return {};
  }

  Result<void> take_element(std::uint64_t element) {
    COBBLE_ASSIGN(const Extent extent, cutter_.measure(scan_element));
    if (extent.ending == Ending::closed) {
      return cutter_.take(extent.size, {.element = element});
    }
    const Result<void> valid = validate_json(cutter_.rest());
    const Error fault = valid || extent.size == 0
                            ? fail(ErrorCode::invalid_json, "invalid JSON: a comma too many")
                            : valid.error();
    return fault.within(fmt::format("{}, element {}", cutter_.place(), element));
  }

  TextCutter& cutter_;
  std::size_t indent_ = 0;  // Of the record at hand.
  /// What is left of a line that `whole_line` has refused, and must not search again and again.
  std::size_t tangled_bytes_ = 0;
};

class JsonRecordsFormat final : public Format {
 public:
  JsonRecordsFormat(ParserFactory parsers, ChunkSink& chunks)
      : parsers_(std::move(parsers)), chunks_(chunks) {}

  Result<void> read(const Input& input, ByteStream& stored) override {
    return TextCutter::run(input, stored, chunks_, [this](TextCutter& cutter) {
      cutter.parse_with(parsers_);
      return JsonSplitter(cutter).split();
    });
  }

 private:
  ParserFactory parsers_;
  ChunkSink& chunks_;
};

}  // namespace

std::unique_ptr<Format> format_of_json_records(ParserFactory parsers, ChunkSink& chunks) {
  return std::make_unique<JsonRecordsFormat>(std::move(parsers), chunks);
}

}  // namespace cobble

#include "formats/event_fields.hpp"

#include "base/json_member.hpp"
#include "formats/export_line.hpp"
#include "formats/text.hpp"

namespace cobble {
namespace {

/// Where the member begins whose value begins at `value`.
std::size_t member_start(std::string_view object, std::size_t value) {
  std::size_t quote = object.rfind('"', value - 1);
  do {
    quote = object.rfind('"', quote - 1);
  } while (object[quote - 1] == '\\');
  return quote;
}

/// A line of an export, as a record that /events/write would take.
std::string from_export(std::string_view line) {
  const std::string_view value = json_member(line, "value");
  return fmt::format(R"({{"id":{},{})", json_member(line, "key"),
                     value.substr(std::min<std::size_t>(value.size(), 1)));
}

}  // namespace

EventFields::EventFields(const ImportOptions& options)
    : options_(options),
      id_(fields_.add(options.key.value_or("id"))),
      time_(fields_.add(options.time.value_or("time"))),
      event_id_(fields_.add(options.event_id.value_or("event_id"))),
      items_(fields_.add("items")),
      notes_(fields_.add(std::string(export_notes_field))) {}

Result<std::string_view> EventFields::text_of(std::size_t field, std::string& scratch,
                                              std::string_view option) {
  const auto text = fields_.get(field);
  if (!text) {
    return fail(ErrorCode::invalid_value, "{}; name the field with {}", text.error().message,
                option);
  }
  JsonReader json(*text);
  const JsonKind kind = json.peek();
  if (kind == JsonKind::string) {
    return json.string(scratch);
  }
  if (kind == JsonKind::number && (field == time_ || text->find_first_of(".eE") == nowhere)) {
    return *text;
  }
  return fail(ErrorCode::invalid_value, "field {} must be a string or an integer, but is {}",
              quote(fields_.path(field)),
              kind == JsonKind::number ? quote(*text) : std::string(describe(kind)));
}

/// Its member "items" if it has nothing else, or the record without the members that identify it.
Result<std::string_view> EventFields::items() {
  const std::string_view object = fields_.object();
  std::string& compact = scratch_[3];
  compact.clear();
  if (const auto own = fields_.has(items_) && !fields_.has_others() ? fields_.get(items_) : Error{};
      own && own->starts_with('{')) {
    append_compact_json(compact, *own);
    return std::string_view(compact);
  }
  cuts_.clear();
  for (const std::size_t field : {id_, time_, event_id_}) {
    if (fields_.has(field) && fields_.path(field).find('.') == nowhere) {
      COBBLE_ASSIGN(const std::string_view value, fields_.get(field));
      const std::size_t offset = value.data() - object.data();
      cuts_.emplace_back(member_start(object, offset),
                         object.find_first_of(",}", offset + value.size()) + 1);
    }
  }
  std::ranges::sort(cuts_);
  std::string& rest = scratch_[4];
  rest.clear();
  std::size_t kept = 0;
  for (const auto& [start, end] : cuts_) {
    rest += object.substr(kept, start - std::min(kept, start));
    kept = end;
  }
  rest += object.substr(kept);
  if (kept ==
      object.size()) {  // The last member took the brace with it, and may have left a comma.
    rest.resize(trim_end(rest).size() - (trim_end(rest).ends_with(',') ? 1 : 0));
    rest += '}';
  }
  append_compact_json(compact, rest);
  return std::string_view(compact);
}

Result<void> EventFields::add(JsonReader& json, std::string_view text, RecordSink& records) {
  COBBLE_TRY(fields_.read(json, text));
  COBBLE_TRY(json.peek() == JsonKind::object ? Result<void>() : json.finish());
  std::string exported;
  if (fields_.has(notes_) && !fields_.has(id_) && !options_.key) {
    exported = from_export(fields_.object());
    COBBLE_TRY(fields_.read(exported));
  }
  RecordSink::EventText event{.time_field = fields_.path(time_)};
  COBBLE_ASSIGN(event.id, text_of(id_, scratch_[0], "--key"));
  COBBLE_ASSIGN(event.time, text_of(time_, scratch_[1], "--time"));
  if (options_.event_id || fields_.has(event_id_)) {
    COBBLE_ASSIGN(event.event_id, text_of(event_id_, scratch_[2], "--event-id"));
  }
  COBBLE_ASSIGN(event.items, items());
  return records.add_event(event);
}

}  // namespace cobble

#include "formats/json_format.hpp"

#include <cobble/page.hpp>

#include "base/errors.hpp"
#include "formats/event_fields.hpp"
#include "formats/export_line.hpp"
#include "formats/json_fields.hpp"
#include "formats/json_splitter.hpp"
#include "formats/passage_fields.hpp"
#include "formats/text.hpp"

namespace cobble {
namespace {

bool same_tokens(std::string_view left, std::string_view right) {
  std::string compact_left;
  std::string compact_right;
  append_compact_json(compact_left, left);
  append_compact_json(compact_right, right);
  return compact_left == compact_right;
}

class JsonParser final : public RecordParser {
 public:
  explicit JsonParser(const ImportOptions& options)
      : options_(options),
        accepts_exports_(options.value
                             ? options.value == "value" && options.key.value_or("key") == "key"
                             : !options.key && !reads_passages(options)),
        key_(fields_.add(options.key.value_or("key"))) {
    if (accepts_exports_ || options.value) {
      value_ = fields_.add(options.value.value_or("value"),
                           [this](JsonReader& json) { return consume_value(json); });
    }
    if (accepts_exports_) {
      notes_ = fields_.add(std::string(export_notes_field));
    }
    if (reads_passages(options)) {
      passage_.emplace(fields_, key_, options);
    }
  }

  std::optional<TableHints> hints(std::string_view record) override {
    if (!accepts_exports_) {
      return TableHints{};
    }
    JsonReader json(record);
    if (!fields_.read(json, record) || !fields_.has(key_)) {
      return std::nullopt;
    }
    if (!has_export_notes()) {
      return TableHints{};
    }
    const auto notes = export_notes();
    if (!notes) {
      return std::nullopt;
    }
    return TableHints{.required_type = notes->type,
                      .vector_type = notes->vector_type,
                      .hashed_keys = notes->hashed,
                      .key_attributes = notes->key_attributes};
  }

  Result<void> parse(std::string_view record, Origin origin, RecordSink& records) override {
    sink_ = &records;
    JsonReader json(record);
    bool another = true;
    if (records.table().type == ValueType::events) {
      return parse_events(json, record);
    }
    while (another) {
      parsed_value_.reset();
      whole_page_.reset();
      if (!read_whole_page(json)) {
        COBBLE_TRY(fields_.read(json, record));
      }
      another = json.peek() == JsonKind::object;
      if (!another) {
        COBBLE_TRY(json.finish());
      }
      COBBLE_TRY(has_export_notes() ? add_exported(origin) : add(origin));
    }
    return {};
  }

 private:
  Result<void> parse_events(JsonReader& json, std::string_view record) {
    EventFields& fields = events_ ? *events_ : events_.emplace(options_);
    do {
      COBBLE_TRY(fields.add(json, record, *sink_));
    } while (json.peek() == JsonKind::object);
    return {};
  }

  /// Parses a page's numbers only once, and finds the key among its other fields. Anything
  /// unusual is left to the general way, which explains it.
  bool read_whole_page(JsonReader& json) {
    if (sink_->table().type != ValueType::pages || options_.value || passage_) {
      return false;
    }
    JsonReader attempt = json;
    const auto raw = tries_pages_ ? sink_->type().parse(attempt, page_scratch_) : Error{};
    tries_pages_ = raw && fields_.read(PageView::open(*raw)->fields()) && fields_.has(key_) &&
                   !(value_ && fields_.has(*value_));
    if (tries_pages_) {
      whole_page_ = *raw;
      json = attempt;
    }
    return tries_pages_;
  }

  /// Parses the value as it goes by. Should it not suit the table, that is a fault only if the
  /// field proves to be the value, so it is found again then.
  Result<void> consume_value(JsonReader& json) {
    if (sink_ != nullptr && sink_->table().type != ValueType::json) {
      JsonReader attempt = json;
      if (const auto value = sink_->type().parse(attempt, value_scratch_)) {
        parsed_value_ = *value;
        json = attempt;
        return {};
      }
    }
    COBBLE_TRY(json.raw());
    return {};
  }

  [[nodiscard]] bool shaped_like_export() const {
    return accepts_exports_ && fields_.has(*value_) && !fields_.has_others();
  }
  [[nodiscard]] bool has_export_notes() const {
    return shaped_like_export() && fields_.has(*notes_);
  }
  Result<ExportNotes> export_notes() const {
    COBBLE_ASSIGN(const std::string_view json, fields_.get(*notes_));
    return parse_export_notes(json);
  }

  Result<void> add(Origin origin) {
    COBBLE_ASSIGN(const std::string_view key, read_key());
    if (passage_) {
      return passage_->add(key, origin, *sink_);
    }
    if (whole_page_) {
      return sink_->add(origin, key, whole_page_);
    }
    COBBLE_ASSIGN(const std::string_view value,
                  options_.value || shaped_like_export() ? field_value() : whole_value());
    return sink_->add(origin, key, value);
  }

  Result<void> add_exported(Origin origin) {
    COBBLE_ASSIGN(const ExportNotes notes, export_notes());
    if (notes.type && notes.type != sink_->table().type) {
      return fail(ErrorCode::conflict, "this was exported from a {} table, and the table is {}",
                  to_string(*notes.type), to_string(sink_->table().type));
    }
    COBBLE_ASSIGN(const std::string_view spelled, read_key());
    COBBLE_ASSIGN(const std::string key, decode_key(spelled, notes.key_encoding));
    COBBLE_ASSIGN(const std::string_view value, exported_value(notes));
    return sink_->add(origin, key, value, notes.hashed ? KeyForm::hashed : KeyForm::as_written);
  }

  Result<std::string_view> read_key() {
    const auto text = fields_.get(key_);
    if (!text) {
      return fail(ErrorCode::invalid_key, "{}{}", text.error().message,
                  options_.key ? "" : "; name the key's field with --key");
    }
    JsonReader json(*text);
    const JsonKind kind = json.peek();
    if (kind == JsonKind::string) {
      return json.string(key_scratch_);
    }
    if (kind == JsonKind::number && text->find_first_of(".eE") == nowhere) {
      return *text;
    }
    return fail(ErrorCode::invalid_key, "a key must be a string or an integer, but field {} is {}",
                quote(fields_.path(key_)),
                kind == JsonKind::number ? quote(*text) : std::string(describe(kind)));
  }

  Result<std::string_view> field_value() {
    COBBLE_ASSIGN(const std::string_view json, fields_.get(*value_));
    return parsed_value_ ? *parsed_value_ : sink_->value_from_json(json);
  }

  Result<std::string_view> whole_value() {
    // A member called "value" was allowed all the depth of a value of its own.
    if (value_ && fields_.has(*value_)) {
      COBBLE_TRY(validate_json(fields_.object()));
    }
    auto value = sink_->value_from_json(fields_.object());
    if (!value && sink_->table().type == ValueType::pages) {
      const bool is_page = std::ranges::contains(member_names(fields_.object()), "passages");
      return fail(value.error().code, "{}{}", value.error().message,
                  is_page ? "" : "; if each record is a passage, name its field with --text");
    }
    if (!value) {
      return fail(value.error().code, "{}; name the value's field with --value",
                  value.error().message);
    }
    return value;
  }

  Result<std::string_view> exported_value(const ExportNotes& notes) {
    if (notes.raw) {
      COBBLE_TRY(sink_->type().validate(*notes.raw));
      return std::string_view(*notes.raw);
    }
    COBBLE_ASSIGN(const std::string_view value, field_value());
    // A value that was edited since the export wins over its old text.
    if (notes.text && sink_->table().type == ValueType::json && same_tokens(*notes.text, value)) {
      COBBLE_TRY(validate_json(*notes.text));
      return std::string_view(*notes.text);
    }
    return value;
  }

  const ImportOptions& options_;
  bool accepts_exports_;
  JsonFields fields_;
  std::size_t key_;
  std::optional<std::size_t> value_;
  std::optional<std::size_t> notes_;
  std::optional<PassageFields> passage_;
  std::optional<EventFields> events_;

  RecordSink* sink_ = nullptr;  // None while only hints are read.
  std::optional<std::string_view> parsed_value_;
  bool tries_pages_ = true;  // Until a record of this chunk is something else.
  std::optional<std::string_view> whole_page_;
  std::string key_scratch_;
  std::string value_scratch_;
  std::string page_scratch_;  // Apart, because its fields are read while values are parsed.
};

}  // namespace

std::unique_ptr<Format> json_format(const ImportOptions& options, ChunkSink& chunks) {
  return format_of_json_records([&options] { return std::make_unique<JsonParser>(options); },
                                chunks);
}

}  // namespace cobble

#include "formats/export_line.hpp"

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "formats/text.hpp"
#include "formats/text_cutter.hpp"
#include "types/options_json.hpp"
#include "types/table_type.hpp"

namespace cobble {
namespace {

/// Each note follows a comma.
void append_value(std::string& out, std::string& notes, const TableOptions& table,
                  std::string_view raw) {
  const std::size_t out_start = out.size();
  const std::size_t notes_start = notes.size();
  std::string scratch;
  const std::string_view json = table_type(table).render(raw, scratch);
  if (spans_lines(json) || trim(json).size() != json.size()) {
    append_compact_json(out, json);
    append_json_string(notes += R"(,"text":)", json);
  } else {
    out += json;
  }
  if (out.size() - out_start + notes.size() > max_record_bytes - mebibyte) {
    out.replace(out_start, nowhere, "null");
    notes.replace(notes_start, nowhere, R"(,"base64":")");
    append_base64(notes, raw);
    notes += '"';
  }
}

Result<void> read_note(JsonReader& json, std::string_view name, ExportNotes& notes) {
  if (name == "hashed") {
    COBBLE_ASSIGN(notes.hashed, json.boolean());
    return {};
  }
  if (name == "settings") {
    COBBLE_ASSIGN(const std::string_view text, json.raw());
    COBBLE_ASSIGN(TableRequirements settings, requirements_from_json(text));
    notes.key_attributes = std::move(settings.key_attributes);
    return {};
  }
  COBBLE_ASSIGN(std::string text, json.string());
  if (name == "type") {
    COBBLE_ASSIGN(notes.type, parse_value_type(text));
  } else if (name == "vector_type") {
    COBBLE_ASSIGN(notes.vector_type, parse_vector_type(text));
  } else if (name == "key_encoding") {
    COBBLE_ASSIGN(notes.key_encoding, parse_key_encoding(text));
  } else if (name == "text") {
    notes.text = std::move(text);
  } else if (name == "base64") {
    COBBLE_ASSIGN(notes.raw, from_base64(text));
  } else {
    return fail(ErrorCode::invalid_value, "an export has no such field");
  }
  return {};
}

}  // namespace

void append_export_line(std::string& out, const TableOptions& table, std::string_view key,
                        std::string_view raw) {
  std::string notes;
  if (table.type != ValueType::json) {
    notes.append(R"(,"type":")").append(to_string(table.type)) += '"';
  }
  if (table.type == ValueType::pages) {
    notes.append(R"(,"vector_type":")").append(to_string(table.vector_type)) += '"';
  }
  if (!table.key_attributes.empty()) {
    notes += R"(,"settings":)" + requirements_to_json({.key_attributes = table.key_attributes});
  }
  if (table.hash_keys) {
    notes += R"(,"hashed":true)";
  }
  out += R"({"key":)";
  if (is_utf8(key)) {
    append_json_string(out, key);
  } else {
    append_json_string(out, to_hex(key));
    notes += R"(,"key_encoding":"hex")";
  }
  append_value(out += R"(,"value":)", notes, table, raw);
  if (!notes.empty()) {
    out.append(",\"").append(export_notes_field).append("\":{").append(notes, 1) += '}';
  }
  out += "}\n";
}

Result<ExportNotes> parse_export_notes(std::string_view json) {
  ExportNotes notes;
  JsonReader reader(json);
  const auto read = reader.members([&](std::string_view name) -> Result<void> {
    const auto note = read_note(reader, name, notes);
    return note ? note : note.error().within(quote(name));
  });
  if (!read) {
    return read.error().within(quote(export_notes_field));
  }
  return notes;
}

}  // namespace cobble

// The lines of an export: {"key":...,"value":...}, and in "cobble" what else it takes to reproduce
// the record exactly. A plain record of a json table needs nothing else.
#pragma once

#include <cobble/keys.hpp>
#include <cobble/result.hpp>
#include <cobble/table_options.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace cobble {

inline constexpr std::string_view export_notes_field = "cobble";

struct ExportNotes {
  std::optional<ValueType> type{};
  std::optional<VectorType> vector_type{};
  bool hashed = false;
  std::vector<KeyAttribute> key_attributes{};
  KeyEncoding key_encoding = KeyEncoding::utf8;
  /// The stored text of a JSON value that has line breaks or outer white space.
  std::optional<std::string> text{};
  /// The raw value, where its JSON would make the line too long to import.
  std::optional<std::string> raw{};
};

void append_export_line(std::string& out, const TableOptions& table, std::string_view key,
                        std::string_view raw);

Result<ExportNotes> parse_export_notes(std::string_view json);

}  // namespace cobble

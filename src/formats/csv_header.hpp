// Finds the header of a CSV file, and with it the delimiter: it is the row that names the key's
// column, below any title.
#pragma once

#include <cobble/import.hpp>

#include "formats/csv_rows.hpp"
#include "formats/text_cutter.hpp"

#include <optional>
#include <string>
#include <vector>

namespace cobble {

struct CsvHeader {
  CsvDialect dialect{};
  std::vector<std::string> names{};  ///< Without the spaces around them; some may be empty.
  std::size_t key = 0;
  std::optional<std::size_t> value{};
  /// If the rows are passages: the options, with each column's name as the header spells it.
  std::optional<ImportOptions> passages{};
  /// If they are events:
  std::optional<std::size_t> time{};
  std::optional<std::size_t> event_id{};
};

/// Skips the header and what is above it. Gives nothing for a blank file.
/// The first of `delimiters` is the usual one.
Result<std::optional<CsvHeader>> read_csv_header(TextCutter& cutter, std::string_view delimiters,
                                                 const ImportOptions& options);

}  // namespace cobble

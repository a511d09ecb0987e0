// The syntax of CSV: where a row ends, and what its cells are.
#pragma once

#include <cobble/result.hpp>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct csv_parser;

namespace cobble {

struct CsvDialect {
  char delimiter = ',';
  bool padded = false;  ///< Spaces around a cell are not part of it.
  bool crlf = false;    ///< Lines end in CR LF, also inside a cell, where that means LF.
};

struct RowExtent {
  std::size_t size = 0;  ///< Without the line end.
  const char* fault = nullptr;
};

/// Measures the row with which `text` begins; nothing if that takes more text. A quote is special
/// only at the start of a cell. A row with a fault ends with its first line.
std::optional<RowExtent> measure_row(std::string_view text, bool ended, const CsvDialect& dialect);

class CellSplitter {
 public:
  explicit CellSplitter(const CsvDialect& dialect);
  ~CellSplitter();

  /// The cells of a row without a fault, valid until the next call.
  Result<std::span<const std::string_view>> split(std::string_view row);

 private:
  static void on_cell(void* bytes, std::size_t size, void* self);

  CsvDialect dialect_;
  std::unique_ptr<csv_parser> parser_;
  std::string text_;
  std::vector<std::string_view> cells_;
};

}  // namespace cobble

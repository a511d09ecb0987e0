#include "formats/csv_rows.hpp"

#include <cobble/limits.hpp>

#include "base/errors.hpp"
#include "base/split.hpp"
#include "formats/text.hpp"

#include <csv.h>

#include <algorithm>

namespace cobble {
namespace {

/// More than any spreadsheet has. It bounds the memory that a row of commas can take.
constexpr std::size_t max_cells = 100'000;

bool is_line_end(char letter) { return letter == '\n' || letter == '\r'; }

std::size_t find_line_end(std::string_view text) {
  return std::ranges::find_if(text, is_line_end) - text.begin();
}

std::size_t skip_padding(std::string_view text, std::size_t at, const CsvDialect& dialect) {
  return dialect.padded ? std::min(text.find_first_not_of(' ', at), text.size()) : at;
}

std::size_t find_closing_quote(std::string_view text, std::size_t opening) {
  std::size_t at = text.find('"', opening + 1);
  while (at != nowhere && at + 1 < text.size() && text[at + 1] == '"') {
    at = text.find('"', at + 2);
  }
  return at;
}

}  // namespace

std::optional<RowExtent> measure_row(std::string_view text, bool ended, const CsvDialect& dialect) {
  const auto ends_cell = [&](char letter) {
    return letter == dialect.delimiter || is_line_end(letter);
  };
  const auto ending_at = [&](std::size_t size, const char* fault) -> std::optional<RowExtent> {
    return size < text.size() || ended ? std::optional(RowExtent{size, fault}) : std::nullopt;
  };
  // Most rows have no quote. A file without LF is not searched to its end for each row.
  const std::string_view line = text.substr(0, text.substr(0, 4 * kibibyte).find('\n'));
  if (line.size() < text.size() && line.find('"') == nowhere) {
    return ending_at(std::min(line.find('\r'), line.size()), nullptr);
  }
  for (std::size_t at = 0;; ++at) {
    at = skip_padding(text, at, dialect);
    if (at < text.size() && text[at] == '"') {
      const std::size_t closing = find_closing_quote(text, at);
      if (closing == nowhere) {
        return ended ? ending_at(find_line_end(text), "a cell opens a quote and never closes it")
                     : std::nullopt;
      }
      at = skip_padding(text, closing + 1, dialect);
      if (at < text.size() && !ends_cell(text[at])) {
        return ending_at(find_line_end(text),
                         "text follows the closing quote of a cell; a cell that begins with a "
                         "quote must end with one, and double those inside it");
      }
    } else {
      at = std::find_if(text.begin() + at, text.end(), ends_cell) - text.begin();
    }
    if (at == text.size() || is_line_end(text[at])) {
      return ending_at(at, nullptr);
    }
  }
}

CellSplitter::CellSplitter(const CsvDialect& dialect)
    : dialect_(dialect), parser_(std::make_unique<csv_parser>()) {
  ::csv_init(parser_.get(), 0);
  ::csv_set_delim(parser_.get(), dialect.delimiter);
  ::csv_set_blk_size(parser_.get(), 256 * kibibyte);  // It grows a long cell by this much.
  if (dialect.padded) {
    ::csv_set_space_func(parser_.get(), [](unsigned char letter) { return letter == ' ' ? 1 : 0; });
  } else {
    ::csv_set_space_func(parser_.get(), [](unsigned char) { return 0; });
  }
}

CellSplitter::~CellSplitter() { ::csv_free(parser_.get()); }

Result<std::span<const std::string_view>> CellSplitter::split(std::string_view row) {
  cells_.clear();
  if (!dialect_.padded && !row.empty() && row.size() < max_cells && row.find('"') == nowhere) {
    split_into(cells_, row, dialect_.delimiter);
    return std::span<const std::string_view>(cells_);
  }
  text_.clear();

  text_.reserve(row.size());  // So that the views in `cells_` stay valid.
  const bool parsed =
      ::csv_parse(parser_.get(), row.data(), row.size(), on_cell, nullptr, this) == row.size();
  const int error = ::csv_error(parser_.get());
  ::csv_fini(parser_.get(), on_cell, nullptr, this);
  if (!parsed) {
    return fail(ErrorCode::invalid_value, "{}", ::csv_strerror(error));
  }
  if (cells_.size() > max_cells) {
    return fail(ErrorCode::too_large, "the row has more than {} cells", max_cells);
  }
  return std::span<const std::string_view>(cells_);
}

void CellSplitter::on_cell(void* bytes, std::size_t size, void* self) {
  auto& splitter = *static_cast<CellSplitter*>(self);
  if (splitter.cells_.size() > max_cells) {
    return;
  }
  std::string& text = splitter.text_;
  const std::size_t start = text.size();
  std::string_view cell(static_cast<const char*>(bytes), size);
  if (splitter.dialect_.crlf) {
    for (auto at = cell.find("\r\n"); at != nowhere; at = cell.find("\r\n")) {
      text += cell.substr(0, at);
      cell.remove_prefix(at + 1);
    }
  }
  text += cell;
  splitter.cells_.push_back(std::string_view(text).substr(start));
}

}  // namespace cobble

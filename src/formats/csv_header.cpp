#include "formats/csv_header.hpp"

#include "base/errors.hpp"
#include "base/text.hpp"
#include "formats/text.hpp"

#include <algorithm>
#include <set>

namespace cobble {
namespace {

constexpr std::size_t max_title_rows = 50;

/// A row that may be the header.
struct Candidate {
  CsvDialect dialect{};
  std::size_t offset = 0;
  std::size_t size = 0;
  std::vector<std::string> names{};
  std::size_t filled = 0;  ///< Its cells that are not empty.
  bool names_key = false;
  bool below_data = false;  ///< An earlier row is as wide, so that was hardly a title.
};

/// What is left of a name without its case and the spelling of its spaces.
std::string loosely(std::string_view name) {
  std::string loose = lower_case(name);
  std::erase_if(
      loose, [](char letter) { return letter == '_' || letter == '-' || is_white_space(letter); });
  return loose;
}

std::vector<std::size_t> columns_called(const std::vector<std::string>& names,
                                        std::string_view wanted) {
  std::vector<std::size_t> exact;
  std::vector<std::size_t> similar;
  const std::string loose = loosely(wanted);
  for (std::size_t column = 0; column < names.size(); ++column) {
    if (names[column] == wanted) {
      exact.push_back(column);
    } else if (!loose.empty() && loosely(names[column]) == loose) {
      similar.push_back(column);
    }
  }
  return exact.empty() ? similar : exact;
}

Result<std::size_t> find_column(const std::vector<std::string>& names, std::string_view wanted,
                                std::string_view option) {
  const std::vector<std::size_t> columns = columns_called(names, wanted);
  if (columns.empty()) {
    return fail(ErrorCode::invalid_argument, "there is no column {}; choose {} from {}",
                quote(wanted), option, quote_names(names));
  }
  if (columns.size() > 1) {
    return fail(ErrorCode::invalid_argument, "column {} is ambiguous: it could be number {} or {}",
                quote(wanted), columns[0] + 1, columns[1] + 1);
  }
  return columns.front();
}

/// The first rows that are not blank, as `delimiter` would split them.
std::vector<Candidate> first_rows(std::string_view text, bool ended, char delimiter) {
  const CsvDialect dialect{.delimiter = delimiter, .padded = true};
  CellSplitter splitter(dialect);
  std::vector<Candidate> rows;
  for (std::size_t at = text.find_first_not_of("\r\n");
       at != nowhere && rows.size() <= max_title_rows; at = text.find_first_not_of("\r\n", at)) {
    const auto extent = measure_row(text.substr(at), ended, dialect);
    if (!extent) {
      break;
    }
    Candidate row{.dialect = dialect, .offset = at, .size = extent->size};
    at += row.size;
    const auto cells =
        extent->fault == nullptr ? splitter.split(text.substr(row.offset, row.size)) : Error{};
    if (!cells) {
      row.names = {std::string(text.substr(row.offset, row.size))};
      row.filled = 1;
    } else {
      for (const std::string_view cell : *cells) {
        row.filled += row.names.emplace_back(trim(cell)).empty() ? 0 : 1;
      }
    }
    if (row.filled > 0) {
      rows.push_back(std::move(row));
    }
  }
  return rows;
}

/// The row that names the key or, for the error if none does, the first of the widest.
std::optional<Candidate> best_candidate(std::string_view text, bool ended,
                                        std::string_view delimiters, std::string_view key) {
  // A title may happen to be the key's name, so a lone cell loses to a row of several.
  const auto merit = [](const Candidate& row) {
    return std::tuple(row.names_key && !row.below_data, row.names_key, row.filled > 1,
                      row.names_key ? nowhere - row.offset : 0, row.filled);
  };
  std::optional<Candidate> best;
  for (const char delimiter : delimiters) {
    std::size_t widest = 0;
    for (Candidate& row : first_rows(text, ended, delimiter)) {
      row.names_key = !columns_called(row.names, key).empty();
      row.below_data = row.filled <= widest;
      widest = std::max(widest, row.filled);
      if (!best || merit(row) > merit(*best)) {
        best = std::move(row);
      }
    }
  }
  return best;
}

/// A header that has a space after every delimiter tells of rows that have too.
bool is_padded(std::string_view header, char delimiter) {
  std::size_t at = header.find(delimiter);
  const bool has_several = at != nowhere;
  while (at != nowhere && header.substr(at + 1).starts_with(' ')) {
    at = header.find(delimiter, at + 1);
  }
  return has_several && at == nowhere;
}

Result<void> check_field_names(const std::vector<std::string>& names) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    if (!is_utf8(name)) {
      return fail(ErrorCode::invalid_argument, "column {} is not UTF-8; save the file as UTF-8",
                  quote(name));
    }
    if (!name.empty() && !seen.insert(name).second) {
      return fail(ErrorCode::invalid_argument,
                  "two columns are called {}; rename one, or choose one column with --value",
                  quote(name));
    }
  }
  return {};
}

Result<void> respell(const std::vector<std::string>& names, std::optional<std::string>& name,
                     std::string_view option) {
  if (name) {
    COBBLE_ASSIGN(const std::size_t column, find_column(names, *name, option));
    name = names[column];
  }
  return {};
}

std::string key_column(const ImportOptions& options) {
  return options.key.value_or(reads_events(options) ? "id" : "key");
}

Result<ImportOptions> passage_columns(const std::vector<std::string>& names,
                                      ImportOptions options) {
  options.text = options.text.value_or("text");
  if (!options.vector && !options.vectors && !columns_called(names, "vector").empty()) {
    options.vector = "vector";
  }
  COBBLE_TRY(respell(names, options.text, "--text"));
  COBBLE_TRY(respell(names, options.vector, "--vector"));
  COBBLE_TRY(respell(names, options.order, "--order"));
  return options;
}

Result<CsvHeader> interpret(Candidate row, std::string_view text, const ImportOptions& options) {
  const std::string key = key_column(options);
  if (row.names_key && row.below_data) {
    return fail(ErrorCode::invalid_argument,
                "this row has a cell {}, but it is ambiguous whether it is the header: a row above "
                "it has as many cells; remove the rows above the header, or correct --key",
                quote(key));
  }
  CsvHeader header{.dialect = row.dialect, .names = std::move(row.names)};
  header.dialect.padded = is_padded(text.substr(0, row.size), row.dialect.delimiter);
  header.dialect.crlf = text.substr(row.size).starts_with("\r\n");
  COBBLE_ASSIGN(header.key, find_column(header.names, key, "--key"));
  if (options.value) {
    COBBLE_ASSIGN(header.value, find_column(header.names, *options.value, "--value"));
  } else {
    COBBLE_TRY(check_field_names(header.names));
  }
  if (reads_passages(options)) {
    COBBLE_ASSIGN(header.passages, passage_columns(header.names, options));
  }
  if (reads_events(options)) {
    COBBLE_ASSIGN(header.time, find_column(header.names, options.time.value_or("time"), "--time"));
    if (options.event_id || !columns_called(header.names, "event_id").empty()) {
      COBBLE_ASSIGN(header.event_id,
                    find_column(header.names, options.event_id.value_or("event_id"), "--event-id"));
    }
  }
  return header;
}

}  // namespace

Result<std::optional<CsvHeader>> read_csv_header(TextCutter& cutter, std::string_view delimiters,
                                                 const ImportOptions& options) {
  auto row = best_candidate(cutter.rest(), cutter.ended(), delimiters, key_column(options));
  if (!row) {
    if (cutter.ended()) {
      return std::optional<CsvHeader>();
    }
    return fail(ErrorCode::invalid_argument, "{}: no header ends within the first {} MiB",
                cutter.place(), chunk_bytes / mebibyte);
  }
  cutter.skip(row->offset);
  const std::size_t size = row->size;
  auto header = interpret(std::move(*row), cutter.rest(), options);
  if (!header) {
    return header.error().within(cutter.place());
  }
  cutter.skip(size);
  return std::optional(std::move(header).value());
}

}  // namespace cobble

#include "formats/csv_format.hpp"

#include <cobble/page.hpp>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "formats/csv_header.hpp"
#include "formats/passage_fields.hpp"
#include "formats/text.hpp"

#include <algorithm>

namespace cobble {
namespace {

using Cells = std::span<const std::string_view>;

bool all_blank(Cells cells) {
  return std::ranges::all_of(cells, [](std::string_view cell) { return trim(cell).empty(); });
}

/// What the parsers of one file share.
struct Layout {
  explicit Layout(CsvHeader found) : header(std::move(found)) {
    for (const std::string& name : header.names) {
      const std::string unnamed = fmt::format("column {}", members.size() + 1);
      members.push_back(header.value ? "" : json_string(name.empty() ? unnamed : name) + ':');
      growth_bytes += header.value ? 0 : members.back().size() + 2;
      named_columns = name.empty() ? named_columns : members.size();
    }
  }

  CsvHeader header;
  std::vector<std::string> members;  // How each column's member of the row's object begins.
  std::size_t growth_bytes = 0;
  std::size_t named_columns = 0;  // Up to the last that has a name.
};

class CsvParser final : public RecordParser {
 public:
  explicit CsvParser(std::shared_ptr<const Layout> layout)
      : layout_(std::move(layout)), header_(layout_->header), splitter_(header_.dialect) {
    if (header_.passages) {
      passage_.emplace(fields_, fields_.add(header_.names[header_.key]), *header_.passages,
                       OrderKind::cell);
    }
  }

  Result<void> parse(std::string_view row, Origin origin, RecordSink& records) override {
    COBBLE_ASSIGN(const Cells cells, splitter_.split(row));
    if (all_blank(cells)) {
      return {};
    }
    COBBLE_TRY(check_shape(cells));
    if (records.table().type == ValueType::pages) {
      COBBLE_TRY(check_text(row));
      return add_to_pages(cells, origin, records);
    }
    if (header_.time) {
      COBBLE_TRY(check_text(row));
      return records.add_event(
          {.id = cells[header_.key],
           .time = cells[*header_.time],
           .time_field = header_.names[*header_.time],
           .event_id = header_.event_id ? std::optional(cells[*header_.event_id]) : std::nullopt,
           .items = to_json(cells)});
    }
    const bool raw_cell = header_.value && records.table().type != ValueType::json;
    COBBLE_TRY(check_text(raw_cell ? cells[header_.key] : row));
    if (raw_cell) {
      COBBLE_TRY(records.type().validate(cells[*header_.value]));
      return records.add(origin, cells[header_.key], cells[*header_.value]);
    }
    const auto value = records.value_from_json(to_json(cells));
    if (!value) {
      return fail(value.error().code, "{}; name the value's column with --value",
                  value.error().message);
    }
    return records.add(origin, cells[header_.key], *value);
  }

 private:
  Result<void> add_to_pages(Cells cells, Origin origin, RecordSink& records) {
    if (passage_) {
      COBBLE_TRY(fields_.read(to_json(cells)));
      return passage_->add(cells[header_.key], origin, records);
    }
    if (!header_.value) {
      return fail(ErrorCode::invalid_value,
                  "a row is no page; name the column of a passage's text with --text, or that of a "
                  "page's JSON with --value");
    }
    COBBLE_ASSIGN(json_, page_from_json(cells[*header_.value], records.table().vector_type));
    return records.add(origin, cells[header_.key], json_);
  }

  Result<void> check_shape(Cells cells) const {
    const std::size_t columns = header_.names.size();
    const std::size_t needed =
        std::max({layout_->named_columns, header_.key + 1, header_.value.value_or(0) + 1,
                  header_.time.value_or(0) + 1, header_.event_id.value_or(0) + 1});
    if (cells.size() < needed || !all_blank(cells.subspan(std::min(columns, cells.size())))) {
      return fail(ErrorCode::invalid_value, "the row has {} cell{}, but the header has {}{}",
                  cells.size(), cells.size() == 1 ? "" : "s", columns,
                  cells.size() < needed ? "" : "; a cell that holds the delimiter needs quotes");
    }
    const auto is_name = [](std::string_view cell, const std::string& name) {
      return trim(cell.substr(cell.starts_with(byte_order_mark) ? 3 : 0)) == name;
    };
    if (columns > 1 && std::ranges::equal(cells, header_.names, is_name)) {
      return fail(ErrorCode::invalid_value,
                  "the row repeats the header; if files were joined, --skip-bad leaves it out");
    }
    return {};
  }

  static Result<void> check_text(std::string_view text) {
    if (const std::size_t valid = valid_utf8_prefix(text); valid != text.size()) {
      return fail(ErrorCode::invalid_value, "the text near {} is not UTF-8; save the file as UTF-8",
                  quote(text.substr(valid, 20)));
    }
    return {};
  }

  std::string_view to_json(Cells cells) {
    json_.clear();
    if (header_.value) {
      append_json_string(json_, cells[*header_.value]);
      return json_;
    }
    for (std::size_t column = 0; column < std::min(cells.size(), header_.names.size()); ++column) {
      const bool names_event = header_.time && (column == header_.key || column == header_.time ||
                                                column == header_.event_id);
      if (!names_event &&
          (!header_.names[column].empty() || !cells[column].empty() || column == header_.key)) {
        (json_ += json_.empty() ? '{' : ',') += layout_->members[column];
        append_json_string(json_, cells[column]);
      }
    }
    return json_ += json_.empty() ? "{}" : "}";
  }

  std::shared_ptr<const Layout> layout_;
  const CsvHeader& header_;
  CellSplitter splitter_;
  std::string json_;
  JsonFields fields_;
  std::optional<PassageFields> passage_;
};

Result<void> take_rows(TextCutter& cutter, const CsvDialect& dialect) {
  while (true) {
    cutter.skip(cutter.rest().find_first_not_of("\r\n"));
    if (cutter.rest().empty()) {
      if (cutter.ended()) {
        return {};
      }
      COBBLE_TRY(cutter.read_more());
      continue;
    }
    COBBLE_ASSIGN(const RowExtent row, cutter.measure([&](std::string_view text, bool ended) {
      return measure_row(text, ended, dialect);
    }));
    COBBLE_TRY(cutter.take(row.size, {.fault = row.fault}));
  }
}

class CsvFormat final : public Format {
 public:
  CsvFormat(std::string_view delimiters, const ImportOptions& options, ChunkSink& chunks)
      : delimiters_(delimiters), options_(options), chunks_(chunks) {}

  Result<void> read(const Input& input, ByteStream& stored) override {
    return TextCutter::run(input, stored, chunks_, [this](TextCutter& cutter) -> Result<void> {
      COBBLE_ASSIGN(auto header, read_csv_header(cutter, delimiters_, options_));
      if (!header) {
        return {};
      }
      const auto layout = std::make_shared<const Layout>(std::move(*header));
      cutter.parse_with([layout] { return std::make_unique<CsvParser>(layout); },
                        layout->growth_bytes);
      return take_rows(cutter, layout->header.dialect);
    });
  }

 private:
  std::string_view delimiters_;
  const ImportOptions& options_;
  ChunkSink& chunks_;
};

}  // namespace

std::unique_ptr<Format> csv_format(std::string_view delimiters, const ImportOptions& options,
                                   ChunkSink& chunks) {
  return std::make_unique<CsvFormat>(delimiters, options, chunks);
}

}  // namespace cobble

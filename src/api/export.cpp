#include <cobble/limits.hpp>
#include <cobble/table.hpp>

#include "formats/export_line.hpp"

namespace cobble {

Result<void> Table::export_json(const Output& output) const {
  constexpr std::size_t piece_bytes = 256 * kibibyte;
  COBBLE_ASSIGN(const TableInfo table, info());
  std::string piece;
  COBBLE_TRY(scan([&](std::string_view key, std::string_view value) -> Result<void> {
    append_export_line(piece, table.options, key, value);
    if (piece.size() >= piece_bytes) {
      COBBLE_TRY(output(piece));
      piece.clear();
    }
    return {};
  }));
  return piece.empty() ? Result<void>() : output(piece);
}

}  // namespace cobble

// Checking a table against the sources that it should equal (docs/import.md).
#pragma once

#include <cobble/table.hpp>

#include <cstdint>
#include <string>
#include <vector>

namespace cobble {

struct Comparison {
  std::uint64_t equal = 0;
  std::uint64_t different = 0;
  std::uint64_t missing = 0;  ///< Keys that only the sources have.
  /// Keys that only the table has. Beside an incremental export, only those that it deletes.
  std::uint64_t extra = 0;
  bool only_changes = false;            ///< The sources were such an export.
  std::vector<std::string> examples{};  ///< The first few that are not equal.
  ImportReport input{};
};

/// Reads the sources as an import would, and changes nothing. JSON values are equal whatever their
/// white space, their escapes, and the order of their members and of DynamoDB's sets.
Result<Comparison> compare(const Table& table, const ImportOptions& sources);

}  // namespace cobble

// The manifests of DynamoDB's exports, which say what the data files are and what they hold.
#pragma once

#include "formats/format.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace cobble {

struct DynamoDbExport {
  std::string directory{};
  std::string table{};
  bool incremental = false;
  // Times that compare as text:
  std::string from{};   ///< Of an incremental export, when its changes begin.
  std::string until{};  ///< The moment of the table that it leads to.
  std::vector<Input> inputs{};
};

/// Whether a file of this name lies in the directory of an export, and so marks it as one.
bool marks_dynamodb_export(std::string_view name);

/// `directory` is empty or ends in "/". Fails if the export is incomplete or its manifests
/// disagree.
Result<DynamoDbExport> read_dynamodb_export(Storage& storage, const std::string& directory);

/// Sorts by time, and fails unless they tell one table's history without a gap.
Result<void> order_dynamodb_exports(std::vector<DynamoDbExport>& exports);

}  // namespace cobble

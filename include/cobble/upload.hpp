// The steps of an import whose batch files are built elsewhere. `Table::import` takes them for
// you; they are public so that a server can take them on behalf of a remote caller.
#pragma once

#include <cobble/query.hpp>
#include <cobble/result.hpp>
#include <cobble/table_options.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cobble {

struct UploadRequest {
  std::string table{};
  TableRequirements requirements{};
  /// The type of a new table, if `requirements` names none.
  ValueType default_type = ValueType::json;
  bool replace = false;
};

/// How to build the files of an upload.
struct UploadPlan {
  std::string id{};
  TableOptions options{};
  /// The partition counts of the versions that receive it. Each needs its own files of all records.
  std::vector<std::uint32_t> layouts{};
};

struct CommitReceipt {
  WriteToken token{};
  std::uint64_t version = 0;
};

/// Takes the bytes of one batch file. Destroying it unfinished discards them. Not thread-safe.
class FileReceiver {
 public:
  virtual ~FileReceiver() = default;
  virtual Result<void> append(std::string_view bytes) = 0;
  /// Checks the file and adds it to the upload.
  virtual Result<void> finish() = 0;
};

}  // namespace cobble

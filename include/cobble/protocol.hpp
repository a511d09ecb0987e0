// The server's side of the HTTP interface (docs/http.md): reading requests and writing replies.
// `Client` speaks the other side. A parser refuses a field that it does not know.
#pragma once

#include <cobble/body.hpp>
#include <cobble/keys.hpp>
#include <cobble/query.hpp>
#include <cobble/result.hpp>
#include <cobble/status.hpp>
#include <cobble/table.hpp>
#include <cobble/upload.hpp>
#include <cobble/values.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cobble::protocol {

/// The media type of `binary_reply`.
inline constexpr std::string_view batch_media_type = "application/x-cobble-batch";

unsigned http_status(ErrorCode code);
/// {"error":{"code":...,"message":...}}
std::string error_json(const Error& error);

/// Fails if a header could not carry it.
Result<void> check_token(std::string_view token);

/// A JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string json_text(std::string_view text);
/// A user's bytes, fit for a message: in quotes, shortened, valid UTF-8, and on one line.
std::string quoted(std::string_view bytes);

/// Its views point into the text that it was parsed from, or into `storage`.
struct ReadRequest {
  std::string table{default_table};
  std::vector<std::string_view> keys{};  ///< Decoded, and hashed if they came as URLs.
  KeyEncoding key_encoding = KeyEncoding::utf8;
  ReadOptions options{};
  std::optional<KeyRange> range{};
  std::string_view operation{};
  std::uint64_t version_id = 0;
  std::shared_ptr<const void> storage{};

  [[nodiscard]] Query query() const {
    return {.table = table,
            .keys = keys,
            .range = range,
            .options = options,
            .operation = operation,
            .version_id = version_id};
  }
};

Result<ReadRequest> parse_batch_get(std::string_view json);
/// `json_reply` and `binary_reply` answer this too.
Result<ReadRequest> parse_select(std::string_view json);
/// The binary form in which `Client` sends a `Query`.
Result<ReadRequest> parse_query(std::string_view bytes);

/// The reply to /batch_get. With `KeyEncoding::utf8`, the keys must be UTF-8.
/// It keeps no reference to `request`.
Body json_reply(const ReadRequest& request, Values values);
/// A u32 count, an i64 length for each key (-1 missing, -2 unavailable), then the values.
Body binary_reply(Values values);
/// The same, followed by the version, the type and a range's keys.
Body query_reply(Values values);
/// An empty body that keeps `values` alive, for a protocol with a framing of its own.
Body body_keeping(const std::shared_ptr<const Values>& values, std::size_t framing_bytes);

/// Its views point into the text that it was parsed from, or into `storage`.
struct WriteRequest {
  std::string table{default_table};
  std::vector<Record> records{};
  TableRequirements requirements{};
  std::shared_ptr<const void> storage{};
};

/// A value's JSON form depends on its table, whose settings `options_of` gives.
using OptionsLookup = std::function<Result<TableOptions>(std::string_view table)>;
Result<WriteRequest> parse_batch_write(std::string_view json, const OptionsLookup& options_of);
/// The binary form in which `Client` sends a write.
Result<WriteRequest> parse_write(std::string_view bytes);

/// For these two, an empty text means no settings.
Result<TableOptions> parse_table_options(std::string_view json);
Result<TableRequirements> parse_table_requirements(std::string_view json);
Result<Replication> parse_replication(std::string_view json);
Result<UploadRequest> parse_upload_request(std::string_view json);
/// {"files":N}
Result<std::uint64_t> parse_commit_request(std::string_view json);

struct ImportRequest {
  std::string table{default_table};
  ImportOptions options{};
};

/// The caller must confine the sources, by setting `options.roots`.
Result<ImportRequest> parse_import_request(std::string_view json);
std::string import_reply(std::string_view table, const ImportReport& report);

/// Each is one line of JSON, with no line end.
std::string to_json(const Status& status);
std::string to_json(const TableInfo& table);
/// {"tables":[...]}
std::string to_json(const std::vector<TableInfo>& tables);
/// {"nodes":[...]}
std::string to_json(const std::vector<NodeInfo>& nodes);
std::string to_json(const VerifyReport& report);
std::string to_json(const UploadPlan& plan);
std::string to_json(const CommitReceipt& receipt);
/// {"token":"..."}
std::string to_json(WriteToken token);

}  // namespace cobble::protocol

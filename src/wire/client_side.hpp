// The client's side of <cobble/protocol.hpp>: writing requests and reading replies. Each function
// is defined next to its counterpart.
#pragma once

#include <cobble/protocol.hpp>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cobble::protocol {

std::string query_request(const Query& query);
/// The values point into `bytes`, which `owner` keeps alive.
Result<Values> parse_query_reply(std::string_view bytes, std::shared_ptr<const void> owner);

std::string write_request(std::string_view table, std::span<const Record> records,
                          const TableRequirements& requirements);

std::string upload_request(const UploadRequest& request);
std::string commit_request(std::uint64_t file_count);

/// Nothing if this is not what `error_json` writes.
std::optional<Error> parse_error(std::string_view json);

/// The inverse of `to_json`, for each type that it takes. Unknown fields are skipped.
template <typename Report>
Result<Report> parse_report(std::string_view json);

}  // namespace cobble::protocol

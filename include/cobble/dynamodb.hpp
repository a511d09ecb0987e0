// The server's side of DynamoDB's protocol, for reads (docs/dynamodb.md).
#pragma once

#include <cobble/body.hpp>
#include <cobble/database.hpp>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace cobble::protocol {

inline constexpr std::string_view dynamodb_media_type = "application/x-amz-json-1.0";

/// A POST to "/".
struct DynamoDbRequest {
  std::span<const std::pair<std::string, std::string>> headers{};
  std::string_view body{};
};

struct DynamoDbReply {
  unsigned status = 200;
  Body body{};
  std::optional<ErrorCode> failure{};  ///< The body says it in DynamoDB's way.
};

DynamoDbReply dynamodb_error(const Error& error);

/// If there are `secrets`, the request must be signed with one of them. It may block.
DynamoDbReply answer_dynamodb(const Database& database, const DynamoDbRequest& request,
                              std::span<const std::string_view> secrets);

/// A GetItem or BatchGetItem, for a thread that must not wait and so makes the reads itself.
/// The request's body must outlive the calls.
class DynamoDbRead {
 public:
  /// Null if the request is any other, is at fault, or has to wait: give it to `answer_dynamodb`.
  static std::shared_ptr<DynamoDbRead> begin(const Database& database,
                                             const DynamoDbRequest& request,
                                             std::span<const std::string_view> secrets);
  virtual ~DynamoDbRead() = default;

  /// Nothing once the reply is ready. Otherwise, give the query's outcome to `take`.
  virtual std::optional<Query> next_query() = 0;
  virtual void take(Result<Values> values) = 0;
  /// A projection has to parse every item.
  [[nodiscard]] virtual bool reply_takes_long() const = 0;
  /// An error is for `dynamodb_error`.
  virtual Result<Body> reply() = 0;
  /// In place of the calls above, on a thread that may wait after all.
  Result<Body> read_and_reply(const Database& database);
};

}  // namespace cobble::protocol

// Choosing the operation, describing tables, and DynamoDB's form of an error.
#include <cobble/dynamodb.hpp>
#include <cobble/protocol.hpp>

#include "base/ascii.hpp"
#include "base/errors.hpp"
#include "dynamodb/item_reads.hpp"
#include "dynamodb/signature.hpp"
#include "wire/fields.hpp"

#include <fmt/ranges.h>

#include <array>

namespace cobble::protocol {
namespace {

using dynamodb::Waiting;

Result<Body> describe_table(const Database& database, std::string_view request) {
  std::string name;
  COBBLE_TRY(read_message(request, std::array{field("TableName", name)}, Unknown::skip));
  COBBLE_ASSIGN(const auto found, dynamodb::find_table(database, name, Waiting::allowed));
  COBBLE_ASSIGN(const TableInfo table, found.first.info());
  std::vector<std::string> roles;
  std::vector<std::string> types;
  for (const auto& [attribute, type] : table.options.key_attributes) {
    const std::string start = R"({"AttributeName":)" + json_text(attribute);
    roles.push_back(fmt::format(R"({},"KeyType":"{}"}})", start, roles.empty() ? "HASH" : "RANGE"));
    types.push_back(fmt::format(R"({},"AttributeType":"{}"}})", start, type));
  }
  return Body(fmt::format(
      R"({{"Table":{{"TableName":"{}","TableStatus":"ACTIVE","KeySchema":[{}],"AttributeDefinitions":[{}],)"
      R"("ItemCount":{},"TableSizeBytes":{},"BillingModeSummary":{{"BillingMode":"PAY_PER_REQUEST"}},)"
      R"("ProvisionedThroughput":{{"NumberOfDecreasesToday":0,"ReadCapacityUnits":0,"WriteCapacityUnits":0}}}}}})",
      table.name, fmt::join(roles, ","), fmt::join(types, ","), table.keys, table.live_bytes));
}

Result<Body> list_tables(const Database& database, std::string_view request) {
  constexpr std::uint32_t most = 100;
  std::optional<std::string> after;
  std::optional<std::uint32_t> limit;
  COBBLE_TRY(read_message(
      request, std::array{field("ExclusiveStartTableName", after), field("Limit", limit)},
      Unknown::skip));
  if (limit && (*limit == 0 || *limit > most)) {
    return fail(ErrorCode::invalid_argument, "Limit must be from 1 to {}", most);
  }
  COBBLE_ASSIGN(const auto tables, database.tables());
  std::vector<std::string> names;
  for (const TableInfo& table : tables) {
    if (!table.options.key_attributes.empty() && table.name > after) {
      names.push_back(json_text(table.name));
    }
  }
  const bool more = names.size() > limit.value_or(most);
  names.resize(more ? limit.value_or(most) : names.size());
  return Body(fmt::format(R"({{"TableNames":[{}]{}}})", fmt::join(names, ","),
                          more ? R"(,"LastEvaluatedTableName":)" + names.back() : ""));
}

/// Checks the signature, and gives the operation's name, which is empty if it is not DynamoDB's.
Result<std::string> admit(const DynamoDbRequest& request,
                          std::span<const std::string_view> secrets) {
  s3::Fields headers;
  for (const auto& [name, value] : request.headers) {
    std::string& all = headers[lower_case(name)];
    all.append(all.empty() ? "" : ",").append(value);
  }
  COBBLE_TRY(secrets.empty()
                 ? Result<void>()
                 : dynamodb::check_signature(headers, request.body, secrets, SystemClock().now()));
  constexpr std::string_view api = "DynamoDB_20120810.";
  const std::string_view target = headers["x-amz-target"];
  return std::string(target.starts_with(api) ? target.substr(api.size()) : "");
}

/// Null if the operation reads no items.
Result<dynamodb::ItemRead> begin_read(const Database& database, std::string_view operation,
                                      std::string_view body, Waiting waiting) {
  if (operation == "BatchGetItem") {
    return dynamodb::batch_get_item(database, body, waiting);
  }
  return operation == "GetItem" ? dynamodb::get_item(database, body, waiting)
                                : dynamodb::ItemRead();
}

Result<Body> perform(const Database& database, const DynamoDbRequest& request,
                     std::span<const std::string_view> secrets) {
  COBBLE_ASSIGN(const std::string operation, admit(request, secrets));
  COBBLE_ASSIGN(const auto read, begin_read(database, operation, request.body, Waiting::allowed));
  if (read) {
    return read->read_and_reply(database);
  }
  if (operation == "DescribeTable") {
    return describe_table(database, request.body);
  }
  if (operation == "ListTables") {
    return list_tables(database, request.body);
  }
  return fail(ErrorCode::method_not_allowed,
              "Cobble only reads by key, with GetItem, BatchGetItem, DescribeTable and ListTables, "
              "and this is {}; "
              "nothing was changed; write with `cobble import` or /batch_write",
              operation.empty() ? "no operation of DynamoDB's in X-Amz-Target" : quote(operation));
}

std::string_view type_of(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_json: return "com.amazon.coral.service#SerializationException";
    case ErrorCode::unauthorized:
      return "com.amazon.coral.service#MissingAuthenticationTokenException";
    case ErrorCode::forbidden: return "com.amazon.coral.service#InvalidSignatureException";
    case ErrorCode::method_not_allowed: return "com.amazon.coral.service#UnknownOperationException";
    case ErrorCode::table_not_found:
      return "com.amazonaws.dynamodb.v20120810#ResourceNotFoundException";
    case ErrorCode::overloaded: return "com.amazonaws.dynamodb.v20120810#ThrottlingException";
    default:
      return code < ErrorCode::locked ? "com.amazon.coral.validate#ValidationException"
                                      : "com.amazonaws.dynamodb.v20120810#InternalServerError";
  }
}

}  // namespace

Result<Body> DynamoDbRead::read_and_reply(const Database& database) {
  while (const auto query = next_query()) {
    take(database.read(*query));
  }
  return reply();
}

DynamoDbReply answer_dynamodb(const Database& database, const DynamoDbRequest& request,
                              std::span<const std::string_view> secrets) {
  Result<Body> body = perform(database, request, secrets);
  if (body) {
    return {.body = std::move(*body)};
  }
  return dynamodb_error(body.error());
}

std::shared_ptr<DynamoDbRead> DynamoDbRead::begin(const Database& database,
                                                  const DynamoDbRequest& request,
                                                  std::span<const std::string_view> secrets) {
  constexpr std::size_t longest_body = 32 * kibibyte;
  if (request.body.size() > longest_body) {
    return nullptr;
  }
  const auto operation = admit(request, secrets);
  const auto read = operation ? begin_read(database, *operation, request.body, Waiting::forbidden)
                              : operation.error();
  return read ? *read : nullptr;
}

DynamoDbReply dynamodb_error(const Error& error) {
  const auto& [code, message] = error;
  return {.status = code < ErrorCode::locked || code == ErrorCode::overloaded ? 400U : 500U,
          .body = Body(
              fmt::format(R"({{"__type":"{}","message":{}}})", type_of(code), json_text(message))),
          .failure = code};
}

}  // namespace cobble::protocol

// GetItem and BatchGetItem.
#pragma once

#include <cobble/dynamodb.hpp>

namespace cobble::dynamodb {

/// Where it is forbidden, whatever would wait fails instead.
enum class Waiting : std::uint8_t { allowed, forbidden };

/// By its name or its ARN. Fails unless it holds DynamoDB's items.
Result<std::pair<Table, TableOptions>> find_table(const Database& database, std::string_view name,
                                                  Waiting waiting);

using ItemRead = std::shared_ptr<protocol::DynamoDbRead>;

Result<ItemRead> get_item(const Database& database, std::string_view request, Waiting waiting);
Result<ItemRead> batch_get_item(const Database& database, std::string_view request,
                                Waiting waiting);

}  // namespace cobble::dynamodb

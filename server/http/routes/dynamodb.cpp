// DynamoDB's protocol, which names its operation in a header.
#include <cobble/dynamodb.hpp>

#include "http/route_table.hpp"

namespace cobble::server::http {
namespace {

std::vector<std::string_view> secrets_for(const Request& request) {
  const ServerOptions& options = request.services.options;
  std::vector<std::string_view> secrets{options.token, options.read_token};
  std::erase(secrets, "");
  return secrets;
}

Result<Response> answer_on_a_worker(const Request& request) {
  auto reply = protocol::answer_dynamodb(request.database, {request.head.fields, request.body},
                                         secrets_for(request));
  return Response{.status = reply.status,
                  .content_type = protocol::dynamodb_media_type,
                  .body = std::move(reply.body),
                  .failure = reply.failure};
}

Result<Response> response_with(Result<protocol::Body> reply) {
  COBBLE_ASSIGN(protocol::Body body, std::move(reply));
  return Response{.content_type = protocol::dynamodb_media_type, .body = std::move(body)};
}

void see_through(const std::shared_ptr<protocol::DynamoDbRead>& read, Exchange& exchange) {
  if (const auto query = read->next_query()) {
    exchange.read(*query, [read, &exchange](Result<Values> values) {
      read->take(std::move(values));
      see_through(read, exchange);
    });
  } else {
    exchange.respond(response_with(read->reply()));
  }
}

Result<void> answer(const Request& request, Exchange& exchange) {
  const auto read = protocol::DynamoDbRead::begin(
      request.database, {request.head.fields, request.body}, secrets_for(request));
  if (!read) {
    exchange.hand_over(Lane::read, [&request] { return answer_on_a_worker(request); });
  } else if (read->reply_takes_long()) {
    // The worker reads too, so that no values are held while it is awaited.
    exchange.hand_over(Lane::read, [read, &request] {
      return response_with(read->read_and_reply(request.database));
    });
  } else {
    see_through(read, exchange);
  }
  return {};
}

}  // namespace

Routes dynamodb_routes() {
  return {{.method = "POST",
           .path = "/",
           .permission = Permission::read,
           .handler = Immediate{answer},
           .max_body_bytes = 512 * kibibyte,
           .is_signed = true,
           .summary = "DynamoDB's GetItem, BatchGetItem, DescribeTable and ListTables",
           .request_type = protocol::dynamodb_media_type,
           .response_type = protocol::dynamodb_media_type}};
}

}  // namespace cobble::server::http

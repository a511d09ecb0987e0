// What a route is. To add some, write a file in routes/ and name its function in route_table.cpp.
#pragma once

#include <cobble/body.hpp>
#include <cobble/limits.hpp>
#include <cobble/protocol.hpp>
#include <cobble/result.hpp>

#include "http/request_parser.hpp"
#include "net/permission.hpp"
#include "net/services.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace cobble::server::http {

inline constexpr std::string_view json_media_type = "application/json";
inline constexpr std::string_view bytes_media_type = "application/octet-stream";

/// It lasts until the response is given.
struct Request {
  const Services& services;
  const Database& database;
  const RequestHead& head;
  /// What stood for each {name} of the route's path, in order and percent-decoded.
  std::vector<std::string> parameters{};
  std::string body{};
};

struct Response {
  unsigned status = 200;
  std::string_view content_type = json_media_type;
  protocol::Body body{};
  std::string_view headers{};  ///< Others, each with its line end.
  /// For the metrics, if it is an error in the form of another protocol.
  std::optional<ErrorCode> failure{};
};

/// Ends with a line end, for those who read it in a terminal.
inline Response json_response(std::string json) {
  return {.body = protocol::Body(std::move(json += '\n'))};
}

template <typename Report>
Result<Response> report(const Result<Report>& result) {
  COBBLE_TRY(result);
  if constexpr (std::is_void_v<Report>) {
    return json_response("{}");
  } else {
    return json_response(protocol::to_json(*result));
  }
}

/// How a handler on the connection's thread reads and answers.
class Exchange {
 public:
  virtual ~Exchange() = default;
  /// `then` runs on this thread, perhaps at once, and must respond or read again.
  virtual void read(const Query& query, ReadCallback then) = 0;
  virtual void respond(Result<Response> response) = 0;
  /// For a request that has to wait after all: a worker makes the response.
  virtual void hand_over(Lane lane, std::function<Result<Response>()> job) = 0;
};

/// Runs on the connection's thread, so it must not block. It fails, or it uses the exchange.
struct Immediate {
  Result<void> (*handle)(const Request&, Exchange&);
};
struct Blocking {
  Lane lane;
  Result<Response> (*handle)(const Request&);
};
/// Takes a body of any size, a piece at a time, on the upload lane.
struct Streamed {
  Result<std::unique_ptr<FileReceiver>> (*open)(const Request&);
};

using Handler = std::variant<Immediate, Blocking, Streamed>;

/// A route's limit for a body that only the server's own limit bounds.
inline constexpr std::uint64_t any_size = UINT64_MAX;

struct Route {
  /// A GET route answers HEAD too.
  std::string_view method;
  /// {name} matches one segment. {key} comes last, and matches slashes too.
  std::string_view path;
  Permission permission = Permission::write;
  Handler handler;
  std::uint64_t max_body_bytes = 64 * kibibyte;

  /// It is DynamoDB's: so are its errors, and its handler checks the permission by a signature.
  bool is_signed = false;

  // For /openapi.json.
  std::string_view summary;
  std::string_view request_type{};  ///< Empty if it takes no body.
  std::string_view example{};       ///< Of a JSON body.
  std::string_view response_type = json_media_type;
};

using Routes = std::vector<Route>;

}  // namespace cobble::server::http

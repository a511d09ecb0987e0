// Who may use a route.
//
// With a token, that is all that counts. Without one, the danger is a web page: it can send
// requests to this machine, and read the replies if it points a name of its own here.
#pragma once

#include <cobble/result.hpp>

#include "http/request_parser.hpp"
#include "net/event_loop.hpp"
#include "net/permission.hpp"
#include "server.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace cobble::server::http {

class Gate {
 public:
  Gate(const ServerOptions& options, const Endpoint& listening_on);

  Result<void> admit(const RequestHead& head, Permission needed) const;
  /// As far as the head can tell: the signature covers the body.
  Result<void> admit_signed(const RequestHead& head) const;

 private:
  Result<void> check_token(std::string_view authorization, Permission needed) const;
  Result<void> check_site(const RequestHead& head) const;
  [[nodiscard]] bool is_our_name(std::string_view name) const;

  const ServerOptions& options_;
  std::vector<std::string> names_;
};

}  // namespace cobble::server::http

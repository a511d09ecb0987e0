#include "http/gate.hpp"

#include <cobble/protocol.hpp>

#include <fmt/format.h>

#include <arpa/inet.h>

#include <algorithm>

namespace cobble::server::http {
namespace {

/// Without the port, and an IPv6 address without its brackets.
std::string_view name_in(std::string_view host) {
  const std::size_t last = host.find_last_not_of("0123456789");
  if (last != std::string_view::npos && host[last] == ':') {
    host = host.substr(0, last);
  }
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

bool is_address(std::string_view name) {
  const std::string text(name);
  in6_addr address{};
  return ::inet_pton(AF_INET, text.c_str(), &address) == 1 ||
         ::inet_pton(AF_INET6, text.c_str(), &address) == 1;
}

}  // namespace

Gate::Gate(const ServerOptions& options, const Endpoint& listening_on)
    : options_(options),
      names_{"127.0.0.1", "localhost", "::1", listening_on.host, listening_on.address} {
  for (const std::string& host : options.allowed_hosts) {
    names_.emplace_back(name_in(host));
  }
}

Result<void> Gate::admit(const RequestHead& head, Permission needed) const {
  return options_.token.empty() ? check_site(head) : check_token(head.authorization, needed);
}

Result<void> Gate::admit_signed(const RequestHead& head) const {
  if (options_.token.empty() || head.authorization.starts_with("AWS4-")) {
    return admit(head, Permission::open);
  }
  return Error{ErrorCode::unauthorized,
               "this server needs a signature, with its token as the secret access key"};
}

Result<void> Gate::check_token(std::string_view authorization, Permission needed) const {
  constexpr std::string_view scheme = "Bearer ";
  std::string_view token;
  if (equals_ignoring_case(authorization.substr(0, scheme.size()), scheme)) {
    token = authorization.substr(
        std::min(authorization.find_first_not_of(' ', scheme.size()), authorization.size()));
  }
  const Permission granted = permission_of(token, options_);
  if (granted >= needed) {
    return {};
  }
  if (granted == Permission::read) {
    return Error{ErrorCode::forbidden, "this token allows only reads"};
  }
  return Error{ErrorCode::unauthorized,
               token.empty() ? "this server needs a token: --token, or Authorization: Bearer TOKEN"
                             : "the token is wrong"};
}

Result<void> Gate::check_site(const RequestHead& head) const {
  // A browser always names the host; a load balancer's probe may not.
  if (!head.host.empty() && !is_our_name(name_in(head.host))) {
    return Error{ErrorCode::forbidden,
                 fmt::format("without a token, this server does not answer to the Host {}; start "
                             "it with --token or --allow-host",
                             protocol::quoted(head.host))};
  }
  if (!head.origin.empty() && !equals_ignoring_case(head.origin, "http://" + head.host) &&
      !equals_ignoring_case(head.origin, "https://" + head.host)) {
    return Error{ErrorCode::forbidden,
                 fmt::format("without a token, this server refuses requests from the Origin {}",
                             protocol::quoted(head.origin))};
  }
  return {};
}

bool Gate::is_our_name(std::string_view name) const {
  const auto is_it = [name](const std::string& ours) { return equals_ignoring_case(name, ours); };
  // No site on the web can own an address, or a name with no dot such as a container's.
  return std::ranges::any_of(names_, is_it) ||
         (options_.no_auth && (!name.contains('.') || is_address(name)));
}

}  // namespace cobble::server::http

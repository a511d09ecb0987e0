#include "http/route_table.hpp"

#include <fmt/format.h>
#include <boost/url/pct_string_view.hpp>

#include <algorithm>
#include <charconv>

namespace cobble::server::http {
namespace {

std::string_view path_of(std::string_view target) { return target.substr(0, target.find('?')); }

/// The parameters are left encoded.
bool matches(std::string_view pattern, std::string_view path,
             std::vector<std::string>& parameters) {
  parameters.clear();
  for (std::size_t brace = 0; (brace = pattern.find('{')) != std::string_view::npos;) {
    if (!path.starts_with(pattern.substr(0, brace))) {
      return false;
    }
    path.remove_prefix(brace);
    pattern.remove_prefix(brace);
    const std::string_view value = pattern == "{key}" ? path : path.substr(0, path.find('/'));
    parameters.emplace_back(value);
    path.remove_prefix(value.size());
    pattern.remove_prefix(pattern.find('}') + 1);
  }
  return pattern == path;
}

Result<void> decode(std::vector<std::string>& parameters) {
  for (std::string& parameter : parameters) {
    const auto encoded = boost::urls::make_pct_string_view(parameter);
    if (!encoded) {
      return Error{ErrorCode::invalid_argument,
                   fmt::format("{} in the URL is badly percent-encoded; write % as %25",
                               protocol::quoted(parameter))};
    }
    parameter = encoded->decode();
  }
  return {};
}

Error no_route(std::string_view method, std::string_view target) {
  const std::string path = protocol::quoted(path_of(target));
  const std::string allowed = allowed_methods(target);
  if (allowed.empty()) {
    return {ErrorCode::not_found,
            fmt::format("there is no route {}; /openapi.json lists the routes", path)};
  }
  return {ErrorCode::method_not_allowed,
          fmt::format("{} takes {}, not {}", path, allowed, protocol::quoted(method))};
}

}  // namespace

Result<std::uint64_t> parse_number(std::string_view digits, std::string_view what) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || end != digits.end()) {
    return Error{ErrorCode::invalid_argument,
                 fmt::format("{} is not {}", protocol::quoted(digits), what)};
  }
  return number;
}

const Routes& all_routes() {
  static const Routes routes = [] {
    Routes all;
    // Routes are tried in order, so reads come first.
    for (const Routes& group :
         {read_routes(), write_routes(), event_routes(), dynamodb_routes(), dashboard_routes(),
          table_routes(), cluster_routes(), pillar_routes(), upload_routes(), import_routes(),
          snapshot_routes(), status_routes(), description_routes()}) {
      all.append_range(group);
    }
    return all;
  }();
  return routes;
}

Result<std::size_t> find_route(std::string_view method, std::string_view target,
                               std::vector<std::string>& parameters) {
  const std::string_view path = path_of(target);
  const std::string_view wanted = method == "HEAD" ? "GET" : method;
  const Routes& routes = all_routes();
  const auto found = std::ranges::find_if(routes, [&](const Route& route) {
    return route.method == wanted && matches(route.path, path, parameters);
  });
  if (found == routes.end()) {
    return no_route(method, target);
  }
  // Ignoring it could mean acting on another key or table than was meant.
  if (path.size() < target.size() && found->permission != Permission::open) {
    return Error{
        ErrorCode::invalid_argument,
        fmt::format("this route takes no query string, but got {}; in a key, write ? as %3F",
                    protocol::quoted(target.substr(path.size())))};
  }
  COBBLE_TRY(decode(parameters));
  return static_cast<std::size_t>(found - routes.begin());
}

std::string allowed_methods(std::string_view target) {
  std::string allowed;
  std::vector<std::string> parameters;
  for (const Route& route : all_routes()) {
    if (matches(route.path, path_of(target), parameters)) {
      allowed.append(allowed.empty() ? "" : ", ")
          .append(route.method == "GET" ? "GET, HEAD" : route.method);
    }
  }
  return allowed;
}

}  // namespace cobble::server::http

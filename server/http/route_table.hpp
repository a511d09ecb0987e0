// Every route, with its permission.
#pragma once

#include "http/route.hpp"

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cobble::server::http {

Routes read_routes();
Routes write_routes();
Routes table_routes();
Routes cluster_routes();
Routes event_routes();
Routes dynamodb_routes();
Routes dashboard_routes();
Routes pillar_routes();
Routes upload_routes();
Routes import_routes();
Routes snapshot_routes();
Routes status_routes();
Routes description_routes();

const Routes& all_routes();

/// A part of a path that must be a number; `what` names it in the error.
Result<std::uint64_t> parse_number(std::string_view digits, std::string_view what);

/// The route's index in `all_routes`. Fills `parameters`.
Result<std::size_t> find_route(std::string_view method, std::string_view target,
                               std::vector<std::string>& parameters);
/// For an Allow header.
std::string allowed_methods(std::string_view target);

}  // namespace cobble::server::http

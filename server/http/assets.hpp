// The files of assets/, which the build puts into the binary.
#pragma once

#include <string_view>

namespace cobble::server::http::assets {

extern const std::string_view index_html;
extern const std::string_view dashboard_css;
extern const std::string_view dashboard_js;
extern const std::string_view replies_json;

}  // namespace cobble::server::http::assets

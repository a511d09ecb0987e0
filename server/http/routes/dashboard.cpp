// The dashboard's files. They hold no data: its script asks the other routes, with a token.
#include "http/assets.hpp"
#include "http/route_table.hpp"

namespace cobble::server::http {
namespace {

/// Whatever a stored value holds, nothing else can run, load or frame it.
constexpr std::string_view policy =
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; connect-src "
    "'self'; "
    "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'\r\nCache-Control: "
    "no-cache\r\n";

constexpr std::string_view html_type = "text/html; charset=utf-8";
constexpr std::string_view css_type = "text/css; charset=utf-8";
constexpr std::string_view script_type = "text/javascript; charset=utf-8";

template <const std::string_view& file, const std::string_view& type>
Route asset(std::string_view path, std::string_view summary) {
  const auto send = [](const Request&, Exchange& exchange) -> Result<void> {
    exchange.respond(Response{
        .content_type = type, .body = protocol::Body(std::string(file)), .headers = policy});
    return {};
  };
  return {.method = "GET",
          .path = path,
          .permission = Permission::open,
          .handler = Immediate{send},
          .summary = summary,
          .response_type = type.substr(0, type.find(';'))};
}

}  // namespace

Routes dashboard_routes() {
  return {asset<assets::index_html, html_type>("/", "The dashboard"),
          asset<assets::dashboard_css, css_type>("/dashboard.css", "Its style"),
          asset<assets::dashboard_js, script_type>("/dashboard.js", "Its script")};
}

}  // namespace cobble::server::http

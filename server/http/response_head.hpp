// The status line and headers of a response.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cobble::server::http {

struct ResponseHead {
  unsigned status = 200;
  std::string_view content_type{};
  /// With none, the body is chunked, or for HTTP/1.0 ends with the connection.
  std::optional<std::uint64_t> content_length{};
  bool http_1_1 = true;
  bool keep_alive = true;
  std::string_view other_headers{};  ///< Each with its line end.

  [[nodiscard]] std::string text() const;
};

}  // namespace cobble::server::http

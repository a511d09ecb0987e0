// Errors over HTTP, and text that is safe to send.
#include "base/errors.hpp"

#include "base/text.hpp"
#include "wire/client_side.hpp"
#include "wire/fields.hpp"

#include <algorithm>
#include <array>

namespace cobble::protocol {

unsigned http_status(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument:
    case ErrorCode::invalid_json:
    case ErrorCode::invalid_key:
    case ErrorCode::invalid_value:
    case ErrorCode::duplicate_key: return 400;
    case ErrorCode::unauthorized: return 401;
    case ErrorCode::forbidden: return 403;
    case ErrorCode::not_found:
    case ErrorCode::key_not_found:
    case ErrorCode::table_not_found: return 404;
    case ErrorCode::method_not_allowed: return 405;
    case ErrorCode::table_exists:
    case ErrorCode::conflict: return 409;
    case ErrorCode::too_large: return 413;
    // Another replica, or this one later, may do better.
    case ErrorCode::locked:
    case ErrorCode::unavailable:
    case ErrorCode::overloaded:
    case ErrorCode::timed_out:
    case ErrorCode::lagging:
    case ErrorCode::cancelled:
    case ErrorCode::corrupt:
    case ErrorCode::unsupported_format:
    case ErrorCode::io: return 503;
    case ErrorCode::disk_full: return 507;
    case ErrorCode::internal: break;
  }
  return 500;
}

Result<void> check_token(std::string_view token) {
  if (!std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; })) {
    return fail(ErrorCode::invalid_argument,
                "a token is printable ASCII, with no space and no line end");
  }
  return {};
}

std::string quoted(std::string_view bytes) { return quote(bytes); }

std::string json_text(std::string_view text) {
  std::string repaired;
  while (!text.empty()) {
    const std::size_t valid = valid_utf8_prefix(text);
    repaired += valid > 0 ? text.substr(0, valid) : "\xEF\xBF\xBD";
    text.remove_prefix(std::max<std::size_t>(valid, 1));
  }
  return json_string(repaired);
}

std::string error_json(const Error& error) {
  return fmt::format(R"({{"error":{{"code":"{}","message":{}}}}})", to_string(error.code),
                     json_text(error.message));
}

std::optional<Error> parse_error(std::string_view json) {
  std::string code;
  std::string message;
  const std::array inner{field("code", code), field("message", message)};
  const std::array outer{
      Field{"error", [&inner](JsonReader& in) { return read_fields(in, inner, Unknown::skip); }}};
  if (!read_message(json, outer, Unknown::skip) || code.empty()) {
    return std::nullopt;
  }
  return Error{.code = parse_error_code(code).value_or(ErrorCode::internal), .message = message};
}

}  // namespace cobble::protocol

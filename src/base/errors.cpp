#include "base/errors.hpp"

#include "base/names.hpp"
#include "base/text.hpp"

#include <cerrno>
#include <system_error>

namespace cobble {
namespace {

constexpr auto error_names = std::to_array<Named<ErrorCode>>({
    {ErrorCode::invalid_argument, "invalid_argument"},
    {ErrorCode::invalid_json, "invalid_json"},
    {ErrorCode::invalid_key, "invalid_key"},
    {ErrorCode::invalid_value, "invalid_value"},
    {ErrorCode::duplicate_key, "duplicate_key"},
    {ErrorCode::too_large, "too_large"},
    {ErrorCode::unauthorized, "unauthorized"},
    {ErrorCode::forbidden, "forbidden"},
    {ErrorCode::not_found, "not_found"},
    {ErrorCode::method_not_allowed, "method_not_allowed"},
    {ErrorCode::key_not_found, "key_not_found"},
    {ErrorCode::table_not_found, "table_not_found"},
    {ErrorCode::table_exists, "table_exists"},
    {ErrorCode::conflict, "conflict"},
    {ErrorCode::locked, "locked"},
    {ErrorCode::unavailable, "unavailable"},
    {ErrorCode::overloaded, "overloaded"},
    {ErrorCode::timed_out, "timed_out"},
    {ErrorCode::lagging, "lagging"},
    {ErrorCode::cancelled, "cancelled"},
    {ErrorCode::corrupt, "corrupt"},
    {ErrorCode::unsupported_format, "unsupported_format"},
    {ErrorCode::disk_full, "disk_full"},
    {ErrorCode::io, "io"},
    {ErrorCode::internal, "internal"},
});
static_assert(error_names.size() == static_cast<std::size_t>(ErrorCode::internal) + 1);

}  // namespace

std::string_view to_string(ErrorCode code) { return name_of(error_names, code); }

std::optional<ErrorCode> parse_error_code(std::string_view name) {
  const auto code = parse_name(error_names, name, "error code");
  return code ? std::optional(*code) : std::nullopt;
}

Error Error::within(std::string_view context) const {
  return fail(code, "{}: {}", context, message);
}

Error system_error(int errno_value, std::string_view action) {
  ErrorCode code = ErrorCode::io;
  if (errno_value == ENOSPC || errno_value == EDQUOT) {
    code = ErrorCode::disk_full;
  } else if (errno_value == ENOENT) {
    code = ErrorCode::not_found;
  }
  return fail(code, "{}: {}", action, std::generic_category().message(errno_value));
}

std::string quote(std::string_view bytes) {
  constexpr std::size_t most_shown = 120;
  std::string_view rest = bytes.substr(0, most_shown);
  std::string text = "\"";
  while (!rest.empty()) {
    const std::size_t valid = valid_utf8_prefix(rest);
    const std::string_view run = rest.substr(0, std::max<std::size_t>(valid, 1));
    for (const char letter : run) {
      const auto byte = static_cast<unsigned char>(letter);
      if (valid == 0 || byte < ' ' || byte == 0x7f) {
        text += fmt::format("\\x{:02x}", byte);
      } else {
        text += letter;
      }
    }
    rest.remove_prefix(run.size());
  }
  return text + (bytes.size() > most_shown ? "...\"" : "\"");
}

}  // namespace cobble

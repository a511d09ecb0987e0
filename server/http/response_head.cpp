#include "http/response_head.hpp"

#include "http/request_parser.hpp"

#include <fmt/format.h>

#include <array>
#include <ctime>

namespace cobble::server::http {
namespace {

/// Formatted once a second. The server never leaves the "C" locale, whose names HTTP uses.
std::string_view date_header() {
  thread_local std::time_t formatted_for = 0;
  thread_local std::array<char, 64> text;
  thread_local std::size_t size = 0;
  if (const std::time_t second = std::time(nullptr); second != formatted_for) {
    std::tm parts{};
    ::gmtime_r(&second, &parts);
    size = std::strftime(text.data(), text.size(), "Date: %a, %d %b %Y %H:%M:%S GMT\r\n", &parts);
    formatted_for = second;
  }
  return {text.data(), size};
}

void append_number(std::string& out, std::uint64_t number) {
  const fmt::format_int digits(number);
  out.append(digits.data(), digits.size());
}

}  // namespace

std::string ResponseHead::text() const {
  std::string out;
  out.reserve(256);
  out += "HTTP/1.1 ";
  append_number(out, status);
  out += ' ';
  out += reason_phrase(status);
  out += "\r\nContent-Type: ";
  out += content_type;
  if (content_length) {
    out += "\r\nContent-Length: ";
    append_number(out, *content_length);
  } else if (http_1_1) {
    out += "\r\nTransfer-Encoding: chunked";
  }
  // A browser must not take a stored value for a page, or hand it to another site as an image.
  out += "\r\nX-Content-Type-Options: nosniff\r\nCross-Origin-Resource-Policy: same-origin\r\n";
  out += date_header();
  if (!keep_alive) {
    out += "Connection: close\r\n";
  } else if (!http_1_1) {
    out += "Connection: keep-alive\r\n";
  }
  out += other_headers;
  out += "\r\n";
  return out;
}

}  // namespace cobble::server::http

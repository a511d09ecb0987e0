#include "redis/replies.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace cobble::server::redis {
namespace {

/// The first word, by which clients choose their exception.
std::string_view kind_of(const Error& error) {
  if (error.message == unknown_protocol || error.message == discarded) {
    return error.message == discarded ? "EXECABORT" : "NOPROTO";
  }
  switch (error.code) {
    case ErrorCode::unauthorized: return "NOAUTH";
    case ErrorCode::forbidden: return "WRONGPASS";
    default: return "ERR";
  }
}

}  // namespace

void Reply::line(char marker, std::uint64_t number) {
  std::array<char, 24> text{marker};
  char* end = std::to_chars(text.data() + 1, text.data() + text.size() - 2, number).ptr;
  *end++ = '\r';
  *end++ = '\n';
  body_.text().append(text.data(), end - text.data());
}

void Reply::status(std::string_view word) { (body_.text() += '+').append(word) += "\r\n"; }

void Reply::error(const Error& error) {
  std::string text = fmt::format("-{} {}", kind_of(error), error.message);
  std::ranges::replace_if(text, [](char letter) { return letter == '\r' || letter == '\n'; }, ' ');
  body_.text().append(text) += "\r\n";
}

void Reply::string(std::string_view bytes) {
  line('$', bytes.size());
  body_.text().append(bytes) += "\r\n";
}

void Reply::value(std::optional<std::string_view> bytes) {
  if (bytes) {
    line('$', bytes->size());
    body_.append_value(*bytes);
    body_.text() += "\r\n";
  } else {
    body_.text() += dialect_ == Dialect::resp3 ? "_\r\n" : "$-1\r\n";
  }
}

}  // namespace cobble::server::redis

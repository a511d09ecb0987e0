// Replies in RESP2 and RESP3, which differ here only in maps and in how they say "missing".
#pragma once

#include <cobble/body.hpp>
#include <cobble/result.hpp>

#include <optional>
#include <string_view>

namespace cobble::server::redis {

enum class Dialect : std::uint8_t { resp2 = 2, resp3 = 3 };

/// The messages of two errors that Redis marks with words of their own.
inline constexpr const char* unknown_protocol = "unsupported protocol version";
inline constexpr const char* discarded = "Transaction discarded because of previous errors.";

/// Appends to a body. Keeps references to both.
class Reply {
 public:
  Reply(protocol::Body& body, const Dialect& dialect) : body_(body), dialect_(dialect) {}

  void status(std::string_view word);
  void error(const Error& error);
  void integer(std::uint64_t number) { line(':', number); }
  void string(std::string_view bytes);
  /// One that the body keeps alive, or nil.
  void value(std::optional<std::string_view> bytes);
  /// What is in them follows.
  void array(std::size_t size) { line('*', size); }
  void map(std::size_t pairs) { dialect_ == Dialect::resp3 ? line('%', pairs) : array(2 * pairs); }

 private:
  void line(char marker, std::uint64_t number);

  protocol::Body& body_;
  const Dialect& dialect_;
};

}  // namespace cobble::server::redis

// Reads HTTP requests from bytes as they arrive. Beast does it, and stays behind this header.
#pragma once

#include <cobble/result.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cobble::server::http {

/// The parts of a request's head that the server acts on. A header that is absent is empty.
struct RequestHead {
  std::string method;
  std::string target;
  std::string host;
  std::string origin;
  std::string authorization;
  std::string accept;
  std::string content_type;
  /// Every header, but only of a request for "/", which a signature may cover.
  std::vector<std::pair<std::string, std::string>> fields;
  std::optional<std::uint64_t> body_bytes;  ///< Unknown if chunked.
  bool http_1_1 = true;
  bool keep_alive = false;
  bool expects_continue = false;
};

class RequestParser {
 public:
  explicit RequestParser(std::size_t max_head_bytes);
  ~RequestParser();

  /// Prepares for the next request.
  void reset();

  /// Both remove what they have used from `input`. This one returns true once the head is whole.
  Result<bool> parse_head(std::string_view& input);
  /// The next piece of the body, which may be empty.
  Result<std::string_view> parse_body(std::string_view& input);

  [[nodiscard]] const RequestHead& head() const { return head_; }
  [[nodiscard]] bool started() const;
  [[nodiscard]] bool done() const;

 private:
  class Message;
  struct State;

  std::size_t max_head_bytes_;
  RequestHead head_;  // Outlives each message, so that its strings keep their memory.
  std::unique_ptr<State> state_;
};

/// Of ASCII letters.
bool equals_ignoring_case(std::string_view left, std::string_view right);
/// Whether a Content-Type or Accept header names this media type.
bool names_media_type(std::string_view header, std::string_view type);
std::string_view reason_phrase(unsigned status);

}  // namespace cobble::server::http

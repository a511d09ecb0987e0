// Reads one HTTP response from bytes as they arrive.
#pragma once

#include <cobble/result.hpp>

#include <memory>
#include <span>
#include <string_view>

namespace cobble {

struct HttpResponse {
  unsigned status = 0;
  std::string_view body{};
  std::shared_ptr<const void> owner{};  ///< Keeps `body` alive.
};

class ResponseReader {
 public:
  ResponseReader();
  ~ResponseReader();

  /// Where to receive next. A body of known length is received in place.
  std::span<char> space();
  /// After receiving `bytes` into `space()`; 0 means that the connection has ended.
  Result<void> received(std::size_t bytes);

  [[nodiscard]] bool started() const;
  [[nodiscard]] bool done() const;
  /// Once done: whether the connection can carry another request.
  [[nodiscard]] bool keep_alive() const;
  [[nodiscard]] HttpResponse response() const;

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace cobble

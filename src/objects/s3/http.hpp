// Single HTTP exchanges through libcurl, which is loaded by the first.
#pragma once

#include <cobble/limits.hpp>
#include <cobble/result.hpp>

#include <chrono>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace cobble::s3 {

/// Headers, whose names are in lower case, or the parameters of a query.
using Fields = std::map<std::string, std::string, std::less<>>;

/// Empty if there is none.
std::string_view field(const Fields& fields, std::string_view name);

struct Url {
  static Result<Url> parse(std::string_view text);

  bool secure = true;
  std::string authority{};  ///< The host, with its port unless that is the scheme's own.
  std::string path{};       ///< Encoded. Empty, or it starts with "/".

  [[nodiscard]] std::string origin() const { return (secure ? "https://" : "http://") + authority; }
  [[nodiscard]] std::string_view host() const;
};

struct HttpRequest {
  std::string method = "GET";
  Url url{};
  std::string query{};  ///< Encoded.
  Fields headers{};
  std::string_view body{};
  std::size_t max_reply_bytes = 16 * mebibyte;
  /// How long no byte may move.
  std::chrono::milliseconds patience{};
  bool may_use_proxy = true;
};

struct HttpReply {
  long status = 0;
  Fields headers{};
  std::string body{};
};

/// Thread-safe. It keeps connections open, verifies certificates, and follows no redirect.
class Http {
 public:
  /// `ca_bundle`, unless empty, is a file of the authorities to trust in place of the system's.
  explicit Http(std::string ca_bundle);
  ~Http();

  /// Succeeds if a whole reply arrived, whatever its status. A failure that may pass is
  /// `unavailable`. The memory of `reply` is reused.
  Result<void> send(const HttpRequest& request, HttpReply& reply, const std::stop_token& stop);

 private:
  class Connection;

  std::string ca_bundle_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_;  // Guarded by mutex_.
};

}  // namespace cobble::s3

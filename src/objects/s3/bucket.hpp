// Requests to one bucket: signed, sent to its region, and retried.
#pragma once

#include "objects/s3/credentials.hpp"

#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

namespace cobble::s3 {

struct Call {
  const char* method = "GET";
  std::string key{};
  Fields query{};
  Fields headers{};
  std::string_view body{};
  std::size_t max_reply_bytes = 16 * mebibyte;
  /// Judges a reply with a status of success. If it says `unavailable`, the call is tried again.
  std::function<Result<void>(const HttpReply& reply)> accept{};
  /// One short attempt, for tidying up after a failure.
  bool hurried = false;
};

/// Thread-safe.
class Bucket {
 public:
  static Result<std::unique_ptr<Bucket>> open(std::string name);
  Bucket(std::string name, Settings settings, Fields variables);

  /// Every call must be harmless to repeat. After a failure `reply` is the last that came.
  Result<void> call(const Call& call, HttpReply& reply, const std::stop_token& stop);

  /// s3://bucket/key, fit for a message.
  [[nodiscard]] std::string label(std::string_view key) const;
  [[nodiscard]] bool uses_tls() const { return !settings_.endpoint || settings_.endpoint->secure; }

 private:
  Result<void> attempt(const Call& call, std::string_view body_sha256, HttpReply& reply,
                       const std::stop_token& stop, unsigned corrections_left);
  std::string region();

  std::string name_;
  Settings settings_;
  Http http_;
  CredentialSource credentials_;
  std::mutex mutex_;
  std::string region_;  // Guarded by mutex_.
};

}  // namespace cobble::s3

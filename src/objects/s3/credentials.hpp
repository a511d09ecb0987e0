// Finds credentials where AWS's own tools look, in their order, and renews those that expire.
#pragma once

#include "objects/s3/settings.hpp"
#include "objects/s3/signer.hpp"

#include <mutex>
#include <optional>
#include <stop_token>

namespace cobble::s3 {

/// Thread-safe. No error quotes a secret.
class CredentialSource {
 public:
  /// Keeps references to `settings` and `http`.
  CredentialSource(Fields variables, const Settings& settings, Http& http)
      : variables_(std::move(variables)), settings_(settings), http_(http) {}

  Result<Credentials> get(const std::stop_token& stop);
  /// The server would not take these, so the next `get` looks again.
  void reject(const Credentials& refused);

 private:
  Fields variables_;
  const Settings& settings_;
  Http& http_;

  std::mutex mutex_;  // Guards all below, and is held while renewing so that one thread does it.
  std::optional<Credentials> held_;
  Time renew_at_{};
};

/// Where a container's credentials are served. The token goes there too, so without TLS only this
/// machine and the addresses of ECS and EKS are accepted.
Result<Url> container_url(const Configuration& configuration);

}  // namespace cobble::s3

// What a token allows.
#pragma once

#include "server.hpp"

#include <openssl/crypto.h>

#include <cstdint>
#include <string_view>

namespace cobble::server {

/// Each includes those before it.
enum class Permission : std::uint8_t { open, read, write };

/// Takes a time that depends on the length of `given` alone.
inline bool is_secret(std::string_view given, std::string_view secret) {
  const bool same_size = given.size() == secret.size();
  const std::string_view other = same_size ? secret : given;
  const bool same_bytes = ::CRYPTO_memcmp(given.data(), other.data(), given.size()) == 0;
  return same_size && same_bytes && !secret.empty();
}

inline Permission permission_of(std::string_view token, const ServerOptions& options) {
  if (options.token.empty() || is_secret(token, options.token)) {
    return Permission::write;
  }
  return is_secret(token, options.read_token) ? Permission::read : Permission::open;
}

}  // namespace cobble::server

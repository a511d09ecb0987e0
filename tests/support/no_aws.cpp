// Keeps every test away from real S3, from metadata services and from the user's credentials.
#include <netinet/in.h>
#include <sys/socket.h>

#include "objects/s3/settings.hpp"

#include <cstdlib>
#include <string>

namespace cobble::test {
namespace {

/// A loopback port that stays ours, and refuses connections.
int closed_port() {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  const int held = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (held < 0 || ::bind(held, generic, size) != 0 || ::getsockname(held, generic, &size) != 0) {
    std::abort();
  }
  return ntohs(address.sin_port);
}

[[maybe_unused]] const bool isolated = [] {
  for (const auto& [name, value] : s3::Configuration::process_variables()) {
    if (name != "HOME") {
      ::unsetenv(name.c_str());
    }
  }
  ::setenv("AWS_EC2_METADATA_DISABLED", "true", 1);
  ::setenv("AWS_ENDPOINT_URL", ("http://127.0.0.1:" + std::to_string(closed_port())).c_str(), 1);
  ::setenv("AWS_CONFIG_FILE", "/dev/null", 1);
  ::setenv("AWS_SHARED_CREDENTIALS_FILE", "/dev/null", 1);
  ::setenv("no_proxy", "*", 1);
  return true;
}();

}  // namespace
}  // namespace cobble::test

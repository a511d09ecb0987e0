// Any failure ends a run: a figure measured around an error would mean nothing.
#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

namespace cobble::bench {

struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct WrongUsage : Failure {
  using Failure::Failure;
};

/// Passes on the result of a system call, or throws the cause of its failure.
template <typename Number>
Number must(Number result, const char* action) {
  if (result < 0) {
    throw std::system_error(errno, std::generic_category(), action);
  }
  return result;
}

}  // namespace cobble::bench

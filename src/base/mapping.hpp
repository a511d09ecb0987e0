// Memory straight from the system, in huge pages where it allows them.
#pragma once

#include <cobble/result.hpp>

#include <cstddef>
#include <span>
#include <utility>

namespace cobble {

/// Zeroed memory that the system provides as it is touched.
class Mapping {
 public:
  static Result<Mapping> create(std::size_t bytes);
  Mapping(Mapping&& other) noexcept
      : whole_(std::exchange(other.whole_, {})), bytes_(other.bytes_) {}
  Mapping& operator=(Mapping&&) = delete;
  ~Mapping();

  [[nodiscard]] std::span<char> bytes() const { return bytes_; }

 private:
  Mapping(std::span<char> whole, std::span<char> bytes) : whole_(whole), bytes_(bytes) {}

  std::span<char> whole_;
  std::span<char> bytes_;
};

}  // namespace cobble

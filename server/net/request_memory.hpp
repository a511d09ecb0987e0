// Where a parser gets room for a request.
#pragma once

#include <cobble/result.hpp>

#include <cstdint>
#include <string>

namespace cobble::server {

class RequestMemory {
 public:
  /// The most input that a parser is given at once, and so the limit of what it must see whole.
  static constexpr std::size_t input_bytes = std::size_t{32} * 1024;

  virtual ~RequestMemory() = default;

  /// Makes room in a request's buffer for `more` bytes, if the budget allows. It will never need
  /// more than `most` in all.
  virtual Result<void> grow(std::string& buffer, std::size_t more, std::uint64_t most) = 0;
  /// Empties it, and returns its memory to the budget.
  virtual void recycle(std::string& buffer) = 0;
};

}  // namespace cobble::server

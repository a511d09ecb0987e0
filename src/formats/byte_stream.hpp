// Bytes that are read once, front to back.
#pragma once

#include <cobble/limits.hpp>
#include <cobble/result.hpp>

#include <algorithm>
#include <span>
#include <string>

namespace cobble {

/// Its errors name the file.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  /// Reads some bytes into `buffer`, which is not empty. Only the end gives 0, and a stream that
  /// knows it was cut short or damaged gives an error instead.
  virtual Result<std::size_t> read(std::span<char> buffer) = 0;

  /// Appends `count` bytes to `out`, or fewer if the stream ends. Returns how many.
  Result<std::size_t> append_to(std::string& out, std::size_t count) {
    const std::size_t start = out.size();
    std::size_t done = 0;
    while (done < count) {
      // A string zeroes what it grows by, so a small file must not pay for a large request.
      const std::size_t step = std::min({count - done, done + (16 * kibibyte), 256 * kibibyte});
      out.resize(start + done + step);
      const auto got = read({out.data() + start + done, step});
      done += got ? *got : 0;
      out.resize(start + done);
      COBBLE_TRY(got);
      if (*got == 0) {
        break;
      }
    }
    return done;
  }
};

}  // namespace cobble

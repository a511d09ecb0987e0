// Integers and strings in binary formats.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace cobble {

static_assert(std::endian::native == std::endian::little, "integers are stored in native order");

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

/// Little-endian.
template <std::integral Integer>
void put_fixed(std::string& out, Integer value) {
  out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

/// Big-endian, so that byte order is numeric order.
template <std::unsigned_integral Integer>
void put_ordered(std::string& out, Integer value) {
  put_fixed(out, std::byteswap(value));
}

/// Seven bits a byte, lowest first.
inline void put_varint(std::string& out, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) {
    out += static_cast<char>(value | 0x80);
  }
  out += static_cast<char>(value);
}

inline void put_sized(std::string& out, std::string_view bytes) {
  put_varint(out, bytes.size());
  out += bytes;
}

/// Reads what the functions above wrote. Past the end it yields zeros and remembers the failure,
/// so a decoder checks `ok()` once.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  [[nodiscard]] bool ok() const { return ok_; }
  /// Everything was read, and nothing more.
  [[nodiscard]] bool finished() const { return ok_ && rest_.empty(); }
  [[nodiscard]] std::string_view rest() const { return rest_; }

  std::string_view bytes(std::uint64_t count) {
    if (count > rest_.size()) {
      ok_ = false;
      rest_ = {};
      return {};
    }
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  template <std::integral Integer>
  Integer fixed() {
    Integer value = 0;
    if (const std::string_view taken = bytes(sizeof value); !taken.empty()) {
      std::memcpy(&value, taken.data(), taken.size());
    }
    return value;
  }

  template <std::unsigned_integral Integer>
  Integer ordered() {
    return std::byteswap(fixed<Integer>());
  }

  std::uint64_t varint() {
    if (!rest_.empty() && static_cast<unsigned char>(rest_.front()) < 0x80) {
      return fixed<std::uint8_t>();
    }
    return long_varint();
  }

  std::string_view sized() { return bytes(varint()); }

 private:
  std::uint64_t long_varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const std::uint64_t byte = fixed<std::uint8_t>();
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) {
        return value;
      }
    }
    ok_ = false;
    return 0;
  }

  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace cobble

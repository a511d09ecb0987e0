// Where a read goes on. It names no bucket or child, so it outlasts splits and re-tunes.
#pragma once

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "types/events/layout.hpp"

namespace cobble::events {

struct PageToken {
  Position position = beginning();
  std::uint64_t returned = 0;
  /// How much this reader has had of the time bucket that it is in, which detects wide ones.
  std::int64_t bucket = 0;
  std::uint64_t bucket_bytes = 0;

  /// Its checksum ties it to the ID.
  [[nodiscard]] std::string encode(std::string_view id) const {
    std::string bytes(1, format);
    put_position(bytes, position.time, position.event_id);
    put_varint(bytes, returned);
    put_fixed(bytes, bucket);
    put_varint(bytes, bucket_bytes);
    put_fixed(bytes, check_of(bytes, id));
    return to_hex(bytes);
  }

  static Result<PageToken> decode(std::string_view text, std::string_view id) {
    const Result<std::string> bytes = from_hex(text);
    const std::string_view all = bytes ? std::string_view(*bytes) : "";
    ByteReader in(all);
    const bool known = in.fixed<char>() == format;
    PageToken token{read_position(in), in.varint(), in.fixed<std::int64_t>(), in.varint()};
    const std::uint32_t expected = check_of(all.substr(0, all.size() - in.rest().size()), id);
    if (!known || in.fixed<std::uint32_t>() != expected || !in.finished()) {
      return fail(ErrorCode::invalid_argument, "{} is not a page token of ID {}", quote(text),
                  quote(id));
    }
    return token;
  }

 private:
  static constexpr char format = 1;

  static std::uint32_t check_of(std::string_view bytes, std::string_view id) {
    return static_cast<std::uint32_t>(seeded_hash(bytes, checksum(id)));
  }
};

}  // namespace cobble::events

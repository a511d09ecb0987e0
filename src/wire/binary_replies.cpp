// Values in the binary framing.
#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "wire/client_side.hpp"

namespace cobble::protocol {
namespace {

constexpr std::int64_t missing_length = -1;
constexpr std::int64_t unavailable_length = -2;

Body framed(const std::shared_ptr<const Values>& values) {
  constexpr std::size_t count_and_trailer = 32;
  Body body = body_keeping(values, count_and_trailer + (values->size() * sizeof(std::int64_t)));
  put_fixed(body.text(), static_cast<std::uint32_t>(values->size()));
  for (std::size_t index = 0; index < values->size(); ++index) {
    const auto value = (*values)[index];
    const bool missing = values->status(index) == ValueStatus::missing;
    const std::int64_t absent = missing ? missing_length : unavailable_length;
    put_fixed<std::int64_t>(body.text(), value ? std::ssize(*value) : absent);
  }
  for (std::size_t index = 0; index < values->size(); ++index) {
    body.append_value((*values)[index].value_or(""));
  }
  return body;
}

Error malformed_reply() {
  return fail(ErrorCode::unavailable, "the server's reply to a read is malformed");
}

}  // namespace

Body body_keeping(const std::shared_ptr<const Values>& values, std::size_t framing_bytes) {
  std::uint64_t held = 0;
  std::size_t copied = 0;
  for (std::size_t index = 0; index < values->size(); ++index) {
    const std::string_view value = (*values)[index].value_or("");
    held += value.size();
    copied += Body::copied_bytes(value);
  }
  Body body;
  body.keep(values, held);
  body.text().reserve(framing_bytes + copied);
  return body;
}

Body binary_reply(Values values) {
  return framed(std::make_shared<const Values>(std::move(values)));
}

Body query_reply(Values values) {
  const auto shared = std::make_shared<const Values>(std::move(values));
  Body body = framed(shared);
  put_varint(body.text(), shared->version());
  put_sized(body.text(), to_string(shared->type()));
  put_varint(body.text(), shared->keys().size());
  for (const std::string& key : shared->keys()) {
    put_sized(body.text(), key);
  }
  return body;
}

Result<Values> parse_query_reply(std::string_view bytes, std::shared_ptr<const void> owner) {
  ByteReader in(bytes);
  const auto count = in.fixed<std::uint32_t>();
  ByteReader lengths(in.bytes(count * sizeof(std::int64_t)));
  if (!in.ok()) {
    return malformed_reply();
  }
  Values::Contents contents{.slots = std::vector<Values::Slot>(count), .owner = std::move(owner)};
  for (Values::Slot& slot : contents.slots) {
    const auto length = lengths.fixed<std::int64_t>();
    if (length == unavailable_length) {
      slot.status = ValueStatus::unavailable;
    } else if (length != missing_length) {
      slot = {.bytes = in.bytes(length), .status = ValueStatus::found};
    }
  }
  contents.version = in.varint();
  const std::string_view type = in.sized();
  const std::uint64_t key_count = in.varint();
  if (key_count != 0 && key_count != count) {
    return malformed_reply();
  }
  contents.keys.resize(key_count);
  for (std::string& key : contents.keys) {
    key = in.sized();
  }
  if (!in.ok()) {  // A later release may add more after this.
    return malformed_reply();
  }
  COBBLE_ASSIGN(contents.type, parse_value_type(type));
  return Values(std::move(contents));
}

}  // namespace cobble::protocol

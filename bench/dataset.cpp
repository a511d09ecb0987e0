#include "dataset.hpp"

#include "failure.hpp"

#include <cobble/limits.hpp>

#include <algorithm>
#include <cstring>

namespace cobble::bench {
namespace {

constexpr std::size_t stamp_bytes = 16;
constexpr std::size_t filler_offsets = mebibyte;

/// Eight hex digits at once: a cached batch takes so little time that making its keys would show.
std::uint64_t hex_digits(std::uint64_t bits) {
  const std::uint64_t nibbles = bits & 0x0f0f0f0f0f0f0f0fU;
  const std::uint64_t letters = ((nibbles + 0x0606060606060606U) >> 4U) & 0x0101010101010101U;
  return nibbles + 0x3030303030303030U + letters * ('a' - '0' - 10);
}

[[noreturn]] void reject(const Key& key, const std::string& finding) {
  throw Failure("wrong reply: the value of key " + std::string(key.text()) + " " + finding);
}

}  // namespace

std::string Range::text() const {
  return std::to_string(least) + (least == most ? "" : "-" + std::to_string(most));
}

Key::Key(std::uint64_t record) : record_(record) {
  const std::uint64_t first = scramble(record);
  const std::uint64_t second = scramble(first);
  const std::array words{hex_digits(first), hex_digits(first >> 4U), hex_digits(second),
                         hex_digits(second >> 4U)};
  std::memcpy(digits_.data(), words.data(), digits_.size());
}

Dataset::Dataset(Range value_bytes, std::uint64_t records)
    : value_bytes_(value_bytes),
      records_(std::max<std::uint64_t>(records, 1)),
      letters_(filler_offsets + value_bytes.most, ' ') {
  constexpr std::string_view alphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  for (std::size_t index = 0; index < letters_.size(); ++index) {
    letters_[index] = alphabet[below(alphabet.size(), scramble(index))];
  }
}

Dataset Dataset::holding(std::uint64_t total_bytes, Range value_bytes) {
  return {value_bytes, 2 * total_bytes / (value_bytes.least + value_bytes.most)};
}

std::string_view Dataset::filler(const Key& key) const {
  return std::string_view(letters_).substr(scramble(key.record()) % filler_offsets,
                                           value_size(key) - least_value_bytes);
}

std::string Dataset::value(const Key& key) const {
  std::string value;
  value.reserve(value_size(key));
  value.append(1, '"').append(key.text().substr(0, stamp_bytes)).append(filler(key));
  value.append(key.text().substr(stamp_bytes)).append(1, '"');
  return value;
}

void Dataset::check(const Key& key, std::optional<std::string_view> value, Check depth) const {
  if (!value) {
    reject(key, "is missing");
  }
  const std::size_t size = value_size(key);
  if (value->size() != size) {
    reject(key, "has " + std::to_string(value->size()) + " bytes, not " + std::to_string(size));
  }
  if (value->substr(1, stamp_bytes) != key.text().substr(0, stamp_bytes) ||
      value->substr(size - 1 - stamp_bytes, stamp_bytes) != key.text().substr(stamp_bytes)) {
    reject(key, "does not carry its stamps");
  }
  if (depth == Check::every_byte && *value != this->value(key)) {
    reject(key, "differs from what was written");
  }
}

void Dataset::write_json_lines(const std::function<void(std::string_view)>& output,
                               Layout layout) const {
  const auto [start, middle, end] =
      layout == Layout::records
          ? std::array{R"({"key":")", R"(","value":)", "}\n"}
          : std::array{R"({"Item":{"id":{"S":")", R"("},"text":{"S":)", "}}}\n"};
  std::string lines;
  for (std::uint64_t record = 0; record < records_; ++record) {
    const Key key(record);
    lines.append(start).append(key.text()).append(middle).append(value(key)).append(end);
    if (lines.size() >= mebibyte || record + 1 == records_) {
      output(lines);
      lines.clear();
    }
  }
}

}  // namespace cobble::bench

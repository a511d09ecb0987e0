// The records that every contender holds. Each follows from its number alone, so a reply can be
// checked without a copy of the data.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace cobble::bench {

/// SplitMix64: the `number`th value of a random sequence. No two numbers give the same value.
constexpr std::uint64_t scramble(std::uint64_t number) {
  number = (number + 1) * 0x9e3779b97f4a7c15U;
  number = (number ^ (number >> 30U)) * 0xbf58476d1ce4e5b9U;
  number = (number ^ (number >> 27U)) * 0x94d049bb133111ebU;
  return number ^ (number >> 31U);
}

/// Maps a random value below `count`, without a division.
constexpr std::uint64_t below(std::uint64_t count, std::uint64_t random) {
  return static_cast<std::uint64_t>((static_cast<__uint128_t>(random) * count) >> 64U);
}

/// Both ends included.
struct Range {
  std::uint64_t least = 0;
  std::uint64_t most = 0;

  [[nodiscard]] std::uint64_t pick(std::uint64_t random) const {
    return least + below(most - least + 1, random);
  }
  [[nodiscard]] std::string text() const;
};

/// 32 hex digits, like a `page_key`.
class Key {
 public:
  explicit Key(std::uint64_t record);
  [[nodiscard]] std::uint64_t record() const { return record_; }
  [[nodiscard]] std::string_view text() const { return {digits_.data(), digits_.size()}; }

 private:
  std::uint64_t record_;
  std::array<char, 32> digits_{};
};

enum class Check : std::uint8_t {
  stamps,  ///< The length, and the halves of the key with which each value begins and ends.
  every_byte,
};

enum class Layout : std::uint8_t {
  records,
  dynamodb,  ///< An export, whose items have the key as "id" and the value as "text".
};

/// A value is a JSON string of random letters, so the same bytes serve every protocol.
class Dataset {
 public:
  static constexpr std::uint64_t least_value_bytes = 34;

  Dataset(Range value_bytes, std::uint64_t records);
  static Dataset holding(std::uint64_t total_bytes, Range value_bytes);

  [[nodiscard]] std::uint64_t records() const { return records_; }
  [[nodiscard]] Range value_bytes() const { return value_bytes_; }
  [[nodiscard]] std::uint64_t mean_value_bytes() const {
    return (value_bytes_.least + value_bytes_.most) / 2;
  }
  [[nodiscard]] std::uint64_t total_bytes() const { return records_ * mean_value_bytes(); }
  [[nodiscard]] std::size_t value_size(const Key& key) const {
    return value_bytes_.pick(scramble(key.record()));
  }
  [[nodiscard]] std::string value(const Key& key) const;

  /// Throws unless `value` is that of `key`.
  void check(const Key& key, std::optional<std::string_view> value, Check depth) const;

  /// Passes all records to `output`, a few lines at a time, as `cobble import` takes them.
  void write_json_lines(const std::function<void(std::string_view)>& output,
                        Layout layout = Layout::records) const;

 private:
  [[nodiscard]] std::string_view filler(const Key& key) const;

  Range value_bytes_;
  std::uint64_t records_;
  std::string letters_;  // The middle of each value is a stretch of these.
};

}  // namespace cobble::bench

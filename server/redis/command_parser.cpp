#include "redis/command_parser.hpp"

#include <cobble/limits.hpp>

#include <cobble/limits.hpp>
#include <cobble/protocol.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace cobble::server::redis {
namespace {

constexpr std::string_view line_end = "\r\n";
constexpr std::size_t max_words = 1 + max_keys_per_read;
/// As in Redis. Up to here, what is too long is skipped and the connection goes on.
constexpr std::uint64_t max_length = 512 * mebibyte;

using WordSize = std::uint16_t;
static_assert(RequestMemory::input_bytes <= UINT16_MAX, "a word lies whole in the input");

Error protocol_error(std::string_view expected, std::string_view found) {
  return {ErrorCode::invalid_argument, fmt::format("Protocol error: expected {}, got {}", expected,
                                                   protocol::quoted(found.substr(0, 32)))};
}

/// Takes a line such as "$12\r\n". Gives nothing if it has not all come.
Result<std::optional<std::uint64_t>> take_length(std::string_view& input, char marker) {
  constexpr std::size_t longest_line = 24;
  const std::size_t end = input.substr(0, longest_line).find('\n');
  if (input.empty() ||
      (input[0] == marker && end == std::string_view::npos && input.size() < longest_line)) {
    return {std::nullopt};
  }
  std::uint64_t length = 0;
  const auto [stop, error] = std::from_chars(input.begin() + 1, input.end(), length);
  const std::string_view rest(stop, input.end());
  if (input[0] != marker || error != std::errc() || length > max_length ||
      !rest.starts_with(line_end)) {
    return protocol_error(fmt::format("'{}' and a length of at most {}", marker, max_length),
                          input);
  }
  input = rest.substr(line_end.size());
  return {length};
}

}  // namespace

Result<bool> CommandParser::parse(std::string_view& input) {
  if (!started()) {
    COBBLE_ASSIGN(const bool began, parse_start(input));
    if (!began) {
      return false;
    }
  }
  for (; words_left_ > 0; --words_left_) {
    COBBLE_ASSIGN(const bool whole, parse_word(input));
    if (!whole) {
      return false;
    }
  }
  finish();
  return true;
}

Result<bool> CommandParser::parse_start(std::string_view& input) {
  was_inline_ = !input.starts_with('*');
  if (was_inline_) {
    const std::size_t end = input.find('\n');
    if (end == std::string_view::npos) {
      return false;
    }
    split(input.substr(0, end));
    input.remove_prefix(end + 1);
    return true;
  }
  COBBLE_ASSIGN(const auto count, take_length(input, '*'));
  words_left_ = count.value_or(0);
  if (words_left_ > max_words) {
    refusal_ = {ErrorCode::too_large,
                fmt::format("the command has {} arguments; the limit is {}; split it",
                            words_left_ - 1, max_keys_per_read)};
  }
  return count.has_value();
}

Result<bool> CommandParser::parse_word(std::string_view& input) {
  if (bytes_to_skip_ == 0) {
    std::string_view rest = input;
    COBBLE_ASSIGN(const auto length, take_length(rest, '$'));
    if (!length) {
      return false;
    }
    if (*length <= max_key_bytes) {
      if (rest.size() < *length + line_end.size()) {
        return false;
      }
      if (!rest.substr(*length).starts_with(line_end)) {
        return protocol_error("a line end after a string", rest.substr(*length));
      }
      add(rest.substr(0, *length));
      input = rest.substr(*length + line_end.size());
      return true;
    }
    refusal_ = {ErrorCode::too_large,
                fmt::format("an argument has {} bytes; the limit is {}", *length, max_key_bytes)};
    bytes_to_skip_ = *length + line_end.size();
    input = rest;
  }
  const std::size_t skipped = std::min<std::uint64_t>(bytes_to_skip_, input.size());
  input.remove_prefix(skipped);
  bytes_to_skip_ -= skipped;
  return bytes_to_skip_ == 0;
}

void CommandParser::split(std::string_view line) {
  constexpr std::string_view spaces = " \t\r";
  for (std::size_t start = 0; (start = line.find_first_not_of(spaces)) != std::string_view::npos;) {
    const std::string_view word = line.substr(start, line.find_first_of(spaces, start) - start);
    // Redis would take the quotes off. Keeping them would be a silent miss.
    if (word.find_first_of("\"'") != std::string_view::npos) {
      refusal_ = {ErrorCode::invalid_argument,
                  "an inline command takes no quotes; send it as an array, as clients do"};
    }
    add(word);
    line.remove_prefix(start + word.size());
  }
}

void CommandParser::add(std::string_view word) {
  if (refusal_) {
    return;
  }
  const auto size = static_cast<WordSize>(word.size());
  const auto grown =
      memory_.grow(text_, sizeof size + size, max_words * (sizeof size + max_key_bytes));
  if (!grown) {
    refusal_ = grown.error();
    return;
  }
  text_.append(reinterpret_cast<const char*>(&size), sizeof size).append(word);
}

void CommandParser::finish() {
  for (std::string_view rest = text_; !rest.empty();) {
    WordSize size = 0;
    std::memcpy(&size, rest.data(), sizeof size);
    words_.push_back(rest.substr(sizeof size, size));
    rest.remove_prefix(sizeof size + size);
  }
}

void CommandParser::reset() {
  constexpr std::size_t most_words_kept = 256;
  memory_.recycle(text_);
  words_.clear();
  if (words_.capacity() > most_words_kept) {
    words_.shrink_to_fit();
  }
  refusal_.reset();
  words_left_ = 0;
}

}  // namespace cobble::server::redis

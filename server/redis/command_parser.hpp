// Reads Redis commands from bytes as they arrive: arrays of strings, or inline words.
#pragma once

#include <cobble/result.hpp>

#include "net/request_memory.hpp"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cobble::server::redis {

class CommandParser {
 public:
  explicit CommandParser(RequestMemory& memory) : memory_(memory) {}

  /// Removes what it has used from `input`, and returns true once a command is whole. After an
  /// error the rest of the stream cannot be read.
  Result<bool> parse(std::string_view& input);

  /// Until `reset`. Of a command past a limit, only the words before that point.
  [[nodiscard]] std::span<const std::string_view> words() const { return words_; }
  /// Set if the command was past a limit, and was skipped.
  [[nodiscard]] const std::optional<Error>& refusal() const { return refusal_; }
  [[nodiscard]] bool was_inline() const { return was_inline_; }
  [[nodiscard]] bool started() const { return words_left_ > 0; }
  [[nodiscard]] std::size_t bytes() const { return text_.size(); }
  void reset();

 private:
  Result<bool> parse_start(std::string_view& input);
  Result<bool> parse_word(std::string_view& input);
  void split(std::string_view line);
  void add(std::string_view word);
  void finish();

  RequestMemory& memory_;
  std::uint64_t words_left_ = 0;
  std::uint64_t bytes_to_skip_ = 0;
  bool was_inline_ = false;
  std::optional<Error> refusal_;
  std::string text_;  // Each word, after its 16-bit length.
  std::vector<std::string_view> words_;
};

}  // namespace cobble::server::redis

// The commands between MULTI and EXEC. All their keys make one read.
#pragma once

#include <cobble/limits.hpp>

#include "redis/commands.hpp"

#include <fmt/format.h>

#include <deque>
#include <vector>

namespace cobble::server::redis {

struct Transaction {
  static constexpr std::size_t max_bytes = 4 * mebibyte;

  struct Step {
    const Command* command;
    std::vector<std::string_view> arguments{};
  };

  Result<void> add(const Command& command, Arguments arguments) {
    const std::size_t more_keys = command.kind == Kind::read ? arguments.size() : 0;
    bytes += sizeof(Step);
    for (const std::string_view word : arguments) {
      constexpr std::size_t bookkeeping = 64;  // Its string, and two views of it.
      bytes += bookkeeping + word.size();
    }
    if (keys.size() + more_keys > max_keys_per_read || bytes > max_bytes) {
      return Error{ErrorCode::too_large, fmt::format("a transaction holds up to {} keys and {} MiB",
                                                     max_keys_per_read, max_bytes / mebibyte)};
    }
    Step& step = steps.emplace_back(Step{&command});
    for (const std::string_view word : arguments) {
      step.arguments.emplace_back(words.emplace_back(word));
    }
    keys.insert(keys.end(), step.arguments.end() - static_cast<std::ptrdiff_t>(more_keys),
                step.arguments.end());
    return {};
  }

  std::vector<Step> steps{};
  std::vector<std::string_view> keys{};
  std::deque<std::string> words{};  ///< What the two above view.
  std::size_t bytes = 0;
  bool failed = false;  ///< One of its commands was refused, so none will run.
};

}  // namespace cobble::server::redis

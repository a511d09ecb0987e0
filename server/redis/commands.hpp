// Every Redis command, with its permission.
#pragma once

#include <cobble/result.hpp>
#include <cobble/values.hpp>

#include "net/permission.hpp"
#include "redis/replies.hpp"

#include <span>
#include <string>
#include <string_view>

namespace cobble::server::redis {

/// What commands can see and change of their connection.
struct Peer {
  const ServerOptions& options;
  std::uint64_t id;
  Permission permission = permission_of("", options);
  Dialect dialect = Dialect::resp2;
  std::string name{};
  bool quits = false;
};

using Arguments = std::span<const std::string_view>;

struct Call {
  Peer& peer;
  Arguments arguments;
  /// If the arguments are keys, their values begin here.
  const Values& values;
  std::size_t first_value;
  Reply reply;
};

enum class Kind : std::uint8_t {
  read,  ///< Its arguments are keys, which are read before it runs.
  plain,
  at_once,  ///< It does not wait for the end of a transaction.
  // The session carries these out.
  begin,
  commit,
  discard,
};

struct Command {
  std::string_view name;  ///< In capitals.
  Kind kind;
  Permission permission;
  std::size_t min_arguments;
  std::size_t max_arguments;
  /// It must not block, nor fail once it has begun its reply.
  Result<void> (*run)(Call&) = nullptr;
};

std::span<const Command> all_commands();

/// `name` is in capitals.
bool is_word(std::string_view word, std::string_view name);
Error needs_token();

}  // namespace cobble::server::redis

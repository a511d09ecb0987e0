#include "redis/commands.hpp"

#include <cobble/protocol.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

namespace cobble::server::redis {
namespace {

/// The release whose protocol this is. Clients choose their commands by it.
constexpr std::string_view redis_version = "7.0.0";
constexpr std::size_t max_name_bytes = 256;

Error refusal(std::string message) { return {ErrorCode::invalid_argument, std::move(message)}; }

Error unknown_subcommand(const Call& call) {
  return refusal(fmt::format("unknown subcommand {}", protocol::quoted(call.arguments[0])));
}

Result<void> get(Call& call) {
  call.reply.value(call.values[call.first_value]);
  return {};
}

Result<void> get_many(Call& call) {
  call.reply.array(call.arguments.size());
  for (std::size_t index = 0; index < call.arguments.size(); ++index) {
    call.reply.value(call.values[call.first_value + index]);
  }
  return {};
}

Result<void> count_present(Call& call) {
  std::uint64_t count = 0;
  for (std::size_t index = 0; index < call.arguments.size(); ++index) {
    count += call.values[call.first_value + index] ? 1 : 0;
  }
  call.reply.integer(count);
  return {};
}

Result<void> length(Call& call) {
  call.reply.integer(call.values[call.first_value].value_or("").size());
  return {};
}

Result<void> echo(Call& call) {
  call.arguments.empty() ? call.reply.status("PONG") : call.reply.string(call.arguments[0]);
  return {};
}

/// There are no users, so a user's name is ignored.
Result<void> log_in(Peer& peer, std::string_view token) {
  const Permission granted = permission_of(token, peer.options);
  if (granted == Permission::open) {
    return Error{ErrorCode::forbidden, "the token is wrong"};
  }
  peer.permission = granted;
  return {};
}

Result<void> auth(Call& call) {
  if (call.peer.options.token.empty()) {
    return refusal("AUTH called, but this server has no token");
  }
  COBBLE_TRY(log_in(call.peer, call.arguments.back()));
  call.reply.status("OK");
  return {};
}

Result<void> set_name(Peer& peer, std::string_view name) {
  if (name.size() > max_name_bytes) {
    return refusal(fmt::format("a client's name has at most {} bytes", max_name_bytes));
  }
  peer.name = name;
  return {};
}

Result<void> hello(Call& call) {
  const Arguments words = call.arguments;
  if (!words.empty() && words[0] != "2" && words[0] != "3") {
    return refusal(unknown_protocol);
  }
  for (std::size_t at = 1; at < words.size();) {
    if (is_word(words[at], "AUTH") && at + 2 < words.size()) {
      COBBLE_TRY(log_in(call.peer, words[at + 2]));
      at += 3;
    } else if (is_word(words[at], "SETNAME") && at + 1 < words.size()) {
      COBBLE_TRY(set_name(call.peer, words[at + 1]));
      at += 2;
    } else {
      return refusal(fmt::format("syntax error in HELLO option {}", protocol::quoted(words[at])));
    }
  }
  COBBLE_TRY(call.peer.permission == Permission::open ? needs_token() : Result<void>());
  if (!words.empty()) {
    call.peer.dialect = words[0] == "3" ? Dialect::resp3 : Dialect::resp2;
  }
  Reply& reply = call.reply;
  reply.map(7);
  for (const std::string_view word :
       std::to_array<std::string_view>({"server", "cobble", "version", redis_version, "mode",
                                        "standalone", "role", "master", "proto"})) {
    reply.string(word);
  }
  reply.integer(static_cast<std::uint64_t>(call.peer.dialect));
  reply.string("id");
  reply.integer(call.peer.id);
  reply.string("modules");
  reply.array(0);
  return {};
}

Result<void> client(Call& call) {
  const Arguments words = call.arguments;
  if (is_word(words[0], "ID")) {
    call.reply.integer(call.peer.id);
  } else if (is_word(words[0], "GETNAME")) {
    call.peer.name.empty() ? call.reply.value(std::nullopt) : call.reply.string(call.peer.name);
  } else if (is_word(words[0], "SETNAME") && words.size() == 2) {
    COBBLE_TRY(set_name(call.peer, words[1]));
    call.reply.status("OK");
  } else if (is_word(words[0], "SETINFO")) {
    call.reply.status("OK");
  } else {
    return unknown_subcommand(call);  // TRACKING among them: nobody would be told of a change.
  }
  return {};
}

Result<void> select_database(Call& call) {
  if (call.arguments[0] != "0") {
    return refusal("DB index is out of range: database 0 is the table that --redis-table names");
  }
  call.reply.status("OK");
  return {};
}

Result<void> info(Call& call) {
  call.reply.string(fmt::format(
      "# Server\r\nredis_version:{}\r\ncobble_version:{}\r\nredis_mode:standalone\r\n\r\n"
      "# Persistence\r\nloading:0\r\n\r\n# Replication\r\nrole:master\r\n\r\n# "
      "Cluster\r\ncluster_enabled:0\r\n",
      redis_version, release()));
  return {};
}

/// Cobble has neither of Redis's ways of saving, about which redis-benchmark asks.
Result<void> config(Call& call) {
  COBBLE_TRY(is_word(call.arguments[0], "GET") ? Result<void>() : unknown_subcommand(call));
  const bool save = is_word(call.arguments[1], "SAVE");
  const bool known = save || is_word(call.arguments[1], "APPENDONLY");
  call.reply.map(known ? 1 : 0);
  if (known) {
    call.reply.string(call.arguments[1]);
    call.reply.string(save ? "" : "no");
  }
  return {};
}

/// Clients do without these descriptions.
Result<void> describe_commands(Call& call) {
  !call.arguments.empty() && is_word(call.arguments[0], "DOCS") ? call.reply.map(0)
                                                                : call.reply.array(0);
  return {};
}

Result<void> quit(Call& call) {
  call.peer.quits = true;
  call.reply.status("OK");
  return {};
}

constexpr auto command_table = std::to_array<Command>({
    {"MGET", Kind::read, Permission::read, 1, max_keys_per_read, get_many},
    {"GET", Kind::read, Permission::read, 1, 1, get},
    {"EXISTS", Kind::read, Permission::read, 1, max_keys_per_read, count_present},
    {"STRLEN", Kind::read, Permission::read, 1, 1, length},
    {"MULTI", Kind::begin, Permission::read, 0, 0},
    {"EXEC", Kind::commit, Permission::read, 0, 0},
    {"DISCARD", Kind::discard, Permission::read, 0, 0},
    {"PING", Kind::plain, Permission::read, 0, 1, echo},
    {"ECHO", Kind::plain, Permission::read, 1, 1, echo},
    {"HELLO", Kind::plain, Permission::open, 0, 6, hello},
    {"AUTH", Kind::plain, Permission::open, 1, 2, auth},
    {"CLIENT", Kind::plain, Permission::read, 1, 16, client},
    {"SELECT", Kind::plain, Permission::read, 1, 1, select_database},
    {"INFO", Kind::plain, Permission::read, 0, 16, info},
    {"CONFIG", Kind::plain, Permission::read, 2, 16, config},
    {"COMMAND", Kind::plain, Permission::read, 0, 16, describe_commands},
    {"QUIT", Kind::at_once, Permission::open, 0, 0, quit},
});

}  // namespace

std::span<const Command> all_commands() { return command_table; }

bool is_word(std::string_view word, std::string_view name) {
  return std::ranges::equal(word, name, [](unsigned char given, unsigned char capital) {
    return std::toupper(given) == capital;
  });
}

Error needs_token() { return {ErrorCode::unauthorized, "Authentication required."}; }

}  // namespace cobble::server::redis

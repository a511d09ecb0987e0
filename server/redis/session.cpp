#include "redis/session.hpp"

#include <cobble/protocol.hpp>

#include "redis/command_parser.hpp"
#include "redis/transaction.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cobble::server::redis {
namespace {

/// For each of `all_commands`, and then one for the rest.
using Series = std::vector<RequestSeries*>;

using protocol::Body;

Error unknown_command(std::string_view name) {
  return {ErrorCode::invalid_argument, fmt::format("unknown command {}; this port only reads, with "
                                                   "GET, MGET, EXISTS and STRLEN; write over HTTP",
                                                   protocol::quoted(name))};
}

class RedisSession final : public Session {
 public:
  RedisSession(Connection& connection, const Series& series, std::uint64_t id)
      : connection_(connection),
        series_(series),
        parser_(connection),
        peer_{connection.services().options, id} {}

  bool step(std::string_view& input) override {
    if (input.empty()) {
      return false;
    }
    const Result<bool> whole = parser_.parse(input);
    if (!whole) {
      refuse(whole.error());
    } else if (*whole) {
      execute();
    } else if (peer_.permission == Permission::open && parser_.bytes() > max_key_bytes) {
      refuse(needs_token());  // A stranger gets no share of the memory.
    } else {
      return false;
    }
    return true;
  }

  [[nodiscard]] bool between_requests() const override {
    return !parser_.started() && !transaction_;
  }

  void refuse(const Error& error) override {
    start_ = now();
    command_index_ = all_commands().size();
    connection_.close_after_sending();
    reply(error);
  }

 private:
  /// A web page can send an HTTP request to this port, with commands in its body.
  [[nodiscard]] bool is_http() const {
    const Arguments words = parser_.words();
    return parser_.was_inline() && !words.empty() &&
           (is_word(words[0], "POST") || is_word(words[0], "HOST:") ||
            (words.size() == 3 && words[2].starts_with("HTTP/")));
  }

  void execute() {
    const Arguments words = parser_.words();
    if (is_http()) {
      connection_.close();
      return;
    }
    if (words.empty() && !parser_.refusal()) {
      parser_.reset();
      return;
    }
    start_ = now();
    const auto commands = all_commands();
    const auto found = std::ranges::find_if(commands, [words](const Command& command) {
      return !words.empty() && is_word(words[0], command.name);
    });
    command_index_ = found - commands.begin();
    if (const auto allowed = check(found == commands.end() ? nullptr : &*found); !allowed) {
      reply(allowed.error());
    } else {
      dispatch(*found, words.subspan(1));
    }
  }

  Result<void> check(const Command* command) const {
    const Arguments words = parser_.words();

    if (command == nullptr && !words.empty()) {
      return unknown_command(words[0]);
    }
    if (parser_.refusal()) {
      return *parser_.refusal();
    }
    if (peer_.permission < command->permission) {
      return needs_token();
    }
    if (words.size() - 1 < command->min_arguments || words.size() - 1 > command->max_arguments) {
      return Error{ErrorCode::invalid_argument,
                   fmt::format("wrong number of arguments for '{}' command; it takes {} to {}",
                               command->name, command->min_arguments, command->max_arguments)};
    }
    return {};
  }

  void dispatch(const Command& command, Arguments arguments) {
    if (command.run == nullptr) {
      control(command);
    } else if (transaction_ && command.kind != Kind::at_once) {
      const Result<void> added =
          transaction_->failed ? Result<void>() : transaction_->add(command, arguments);
      reply(added ? Result(Body("+QUEUED\r\n")) : added.error());
    } else {
      running_ = {&command, arguments};
      read(command.kind == Kind::read ? arguments : Arguments());
    }
  }

  void control(const Command& command) {
    if ((command.kind == Kind::begin) == (transaction_ != nullptr)) {
      reply(Error{ErrorCode::invalid_argument,
                  transaction_ ? "MULTI calls can not be nested"
                               : fmt::format("{} without MULTI", command.name)});
    } else if (command.kind != Kind::commit) {
      transaction_ = command.kind == Kind::begin ? std::make_unique<Transaction>() : nullptr;
      reply(Body("+OK\r\n"));
    } else if (committing_ = std::move(transaction_); committing_->failed) {
      reply(Error{ErrorCode::invalid_argument, discarded});
    } else {
      read(committing_->keys);
    }
  }

  /// Never partial: a key that cannot be read must not look missing.
  void read(Arguments keys) {
    if (keys.empty()) {
      reply(answer({}));
      return;
    }
    connection_.read({.table = peer_.options.redis_table, .keys = keys},
                     [this](Result<Values> values) {
                       reply(values ? answer(std::move(*values)) : values.error());
                     });
  }

  Result<Body> answer(Values found) {
    constexpr std::size_t framing_of_each = 13;
    const auto values = std::make_shared<const Values>(std::move(found));
    Body body = protocol::body_keeping(values, framing_of_each * (values->size() + 1));
    Call call{peer_, running_.second, *values, 0, Reply(body, peer_.dialect)};
    if (!committing_) {
      COBBLE_TRY(running_.first->run(call));
      return body;
    }
    call.reply.array(committing_->steps.size());
    for (const auto& [command, arguments] : committing_->steps) {
      call.arguments = arguments;
      if (const Result<void> ran = command->run(call); !ran) {
        call.reply.error(ran.error());
      }
      call.first_value += command->kind == Kind::read ? arguments.size() : 0;
    }
    return body;
  }

  void reply(Result<Body> body) {
    if (const auto admitted = body ? connection_.admit(*body) : Result<void>(); !admitted) {
      body = admitted.error();
    }
    connection_.record(*series_[command_index_],
                       body ? std::nullopt : std::optional(body.error().code), start_);
    Body refusal;
    if (!body) {
      Reply(refusal, peer_.dialect).error(body.error());
    }
    connection_.send(std::move(body ? *body : refusal));
    parser_.reset();
    committing_.reset();
    if (transaction_ && (!body || !connection_.hold(transaction_->bytes))) {
      *transaction_ = {.failed = true};
    }
    if (peer_.quits) {
      connection_.close_after_sending();
    }
  }

  Connection& connection_;
  const Series& series_;
  CommandParser parser_;
  Peer peer_;
  std::unique_ptr<Transaction> transaction_;
  // Of the command under way:
  std::pair<const Command*, Arguments> running_;
  std::unique_ptr<Transaction> committing_;
  std::size_t command_index_ = 0;
  Instant start_;
};

}  // namespace

SessionFactory session_factory(Services& services) {
  Series series;
  for (const Command& command : all_commands()) {
    series.push_back(&services.metrics.add("redis", command.name));
  }
  series.push_back(&services.metrics.add("redis", "other"));
  return [series, last_id = std::make_shared<std::atomic<std::uint64_t>>()](
             Connection& connection) -> std::unique_ptr<Session> {
    return std::make_unique<RedisSession>(connection, series, ++*last_id);
  };
}

}  // namespace cobble::server::redis

// Transactions on PostgreSQL, over a small pool of connections.
#include "base/errors.hpp"
#include "base/hash.hpp"
#include "sql/postgres_session.hpp"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>

namespace cobble {
namespace {

using namespace std::chrono_literals;

constexpr unsigned most_connections = 8;
constexpr auto longest_idle = 10s;
constexpr unsigned most_attempts = 5;

/// All is local to the transaction, as a pooler needs. A client that freezes loses its locks.
constexpr const char* transaction_settings =
    "SELECT set_config('search_path', $1, true), set_config('lock_timeout', '30s', true),"
    " set_config('idle_in_transaction_session_timeout', $2, true)";

class Postgres final : public Sql {
 public:
  Postgres(const Libpq& pq, std::string url, std::string_view schema, std::stop_token stop)
      : pq_(pq),
        url_(std::move(url)),
        schema_(schema),
        stop_(std::move(stop)),
        // It asks first, so that a role without the right to create can use a schema made for it.
        creation_(fmt::format(
            "DO $do$ BEGIN IF to_regnamespace('{0}') IS NULL THEN CREATE SCHEMA {0}; END IF;"
            " IF to_regprocedure('{0}.now_ms()') IS NULL THEN CREATE FUNCTION {0}.now_ms()"
            " RETURNS BIGINT LANGUAGE sql AS"
            " 'SELECT (extract(epoch FROM clock_timestamp()) * 1000)::BIGINT'; END IF; END $do$",
            schema)) {}

  Result<void> create() override {
    return transact(Access::write, [this](Transaction& sql) -> Result<void> {
      sql.run(creation_.c_str());
      return {};
    });
  }

  Result<void> check() override { return {}; }

  Result<void> transact(Access access, const Body& body) override {
    const Slot slot(*this);
    for (unsigned attempts = 1;; ++attempts) {
      COBBLE_ASSIGN(auto session, take_session());
      begin(*session, access);
      Result<void> outcome = body(*session);
      const bool commits = outcome && session->fault() == Fault::none;
      session->send(outcome ? "COMMIT" : "ROLLBACK");
      session->wait();
      const Fault fault = session->fault();
      if (fault == Fault::none) {
        give_back(std::move(session));
        return outcome;
      }
      if (fault == Fault::connection && commits && access != Access::read) {
        return fail(ErrorCode::io, "{}; the change may or may not have been stored",
                    session->error().message);
      }
      const bool passing =
          fault != Fault::statement && session->error().code == ErrorCode::unavailable;
      if (!passing || attempts == most_attempts) {
        return session->error();
      }
    }
  }

 private:
  using Fault = PostgresSession::Fault;
  using Steady = std::chrono::steady_clock;

  /// The right to one connection.
  class Slot {
   public:
    explicit Slot(Postgres& owner) : owner_(owner) {
      std::unique_lock lock(owner_.mutex_);
      owner_.slot_free_.wait(lock, [this] { return owner_.in_use_ < most_connections; });
      ++owner_.in_use_;
    }
    Slot(const Slot&) = delete;
    Slot& operator=(const Slot&) = delete;
    ~Slot() {
      const std::lock_guard lock(owner_.mutex_);
      --owner_.in_use_;
      owner_.slot_free_.notify_one();
    }

   private:
    Postgres& owner_;
  };

  void begin(PostgresSession& session, Access access) const {
    const bool reads = access == Access::read;
    session.set_patience(reads ? 10s : 60s);
    session.send(reads ? "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
                       : "BEGIN ISOLATION LEVEL READ COMMITTED");
    session.send(transaction_settings, SqlRow{schema_, std::string_view(reads ? "60s" : "5s")});
    if (access == Access::write) {
      session.send("SELECT pg_advisory_xact_lock($1)", SqlRow{checksum(schema_)});
    }
  }

  Result<std::unique_ptr<PostgresSession>> take_session() {
    for (const std::lock_guard lock(mutex_); !idle_.empty();) {
      auto session = std::move(idle_.back().second);
      idle_.pop_back();
      if (session->is_at_rest()) {
        return session;
      }
    }
    if (stop_.stop_requested()) {
      return fail(ErrorCode::cancelled, "the store is closing");
    }
    return PostgresSession::connect(pq_, url_, stop_);
  }

  void give_back(std::unique_ptr<PostgresSession> session) {
    const std::lock_guard lock(mutex_);
    const Steady::time_point now = Steady::now();
    idle_.emplace_back(now, std::move(session));
    while (now - idle_.front().first > longest_idle) {
      idle_.pop_front();
    }
  }

  const Libpq& pq_;
  const std::string url_;
  const std::string schema_;
  const std::stop_token stop_;
  const std::string creation_;

  std::mutex mutex_;  // Guards all below.
  std::condition_variable slot_free_;
  unsigned in_use_ = 0;
  std::deque<std::pair<Steady::time_point, std::unique_ptr<PostgresSession>>> idle_;
};

}  // namespace

Result<std::unique_ptr<Sql>> open_postgres(std::string_view url, std::string_view schema,
                                           std::stop_token stop) {
  const Result<Libpq>& pq = load_libpq();
  COBBLE_TRY(pq);
  std::string address(url);
  // libpq's own message would quote the password.
  const std::unique_ptr<PQconninfoOption, decltype(Libpq::conninfoFree)> parsed(
      pq->conninfoParse(address.c_str(), nullptr), pq->conninfoFree);
  if (!parsed || !(url.starts_with("postgres://") || url.starts_with("postgresql://"))) {
    return fail(ErrorCode::invalid_argument,
                "a database's address has the form postgres://USER:PASSWORD@HOST:PORT/NAME, with "
                "special characters percent-encoded");
  }
  // The rest of such a password would be taken for the host, which errors name.
  if (std::ranges::count(url, '@') > 1 ||
      (url.find('@') < url.find('?') && url.find('/', url.find("//") + 2) < url.find('@'))) {
    return fail(ErrorCode::invalid_argument,
                "in a database's password, write @ as %40 and / as %2F");
  }
  return {std::make_unique<Postgres>(*pq, std::move(address), schema, std::move(stop))};
}

}  // namespace cobble

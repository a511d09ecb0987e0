// One connection to PostgreSQL, in pipeline mode: a statement that returns no rows is not waited
// for, so a transaction takes one round trip for each query, and one to commit.
#pragma once

#include "sql/libpq.hpp"
#include "sql/sql.hpp"

#include <chrono>
#include <map>

namespace cobble {

/// Not thread-safe. After a failure, discard it.
class PostgresSession final : public Transaction {
 public:
  static Result<std::unique_ptr<PostgresSession>> connect(const Libpq& pq, const std::string& url,
                                                          std::stop_token stop);
  PostgresSession(const Libpq& pq, PGconn* connection, std::stop_token stop)
      : pq_(pq), connection_(connection, pq.finish), stop_(std::move(stop)) {}

  SqlRows execute(const char* statement, std::span<const SqlValue> parameters) override;
  /// Sends a statement, and discards any rows.
  void send(const char* statement, std::span<const SqlValue> parameters = {});
  /// Waits for all that was sent, and gives the rows of the last statement.
  SqlRows wait();

  /// How long the server may stay silent.
  void set_patience(std::chrono::seconds patience) { patience_ = patience; }
  /// False if the server has closed it.
  [[nodiscard]] bool is_at_rest() const;

  enum class Fault : std::uint8_t { none, statement, clash, connection };
  [[nodiscard]] Fault fault() const { return fault_; }
  [[nodiscard]] const Error& error() const { return error_; }

 private:
  const std::string& prepared(const char* statement, const std::vector<Oid>& types);
  void mark();
  bool await_result();
  void take(const PGresult* result, SqlRows& rows);
  void check(bool sent);
  void note(Fault fault, ErrorCode code, std::string_view cause);

  const Libpq& pq_;
  std::unique_ptr<PGconn, decltype(Libpq::finish)> connection_;
  std::stop_token stop_;
  std::chrono::seconds patience_{};
  std::map<std::pair<const char*, std::vector<Oid>>, std::string> statements_;
  std::size_t unmarked_bytes_ = 0;
  std::size_t marks_ = 0;  // Sent, and not yet answered.
  Fault fault_ = Fault::none;
  Error error_;
};

}  // namespace cobble

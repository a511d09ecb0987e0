#include "sql/postgres_session.hpp"

#include "base/ascii.hpp"
#include "base/bytes.hpp"
#include "base/errors.hpp"

#include <poll.h>

#include <array>

namespace cobble {
namespace {

enum TypeOid : std::uint8_t { inferred = 0, bytea = 17, int8 = 20, int4 = 23, text = 25 };

/// The server times a stalled client out only between marks, so little goes out without one.
constexpr std::size_t most_unmarked_bytes = 32 * 1024;
constexpr std::size_t statement_overhead_bytes = 128;

bool returns_rows(std::string_view statement) {
  return statement.starts_with("SELECT") || statement.contains(" RETURNING ");
}

std::string_view first_line(std::string_view message) {
  return trim(message.substr(0, message.find('\n')));
}

SqlValue decode_column(Oid type, std::string_view bytes) {
  switch (type) {
    case int8: return static_cast<std::int64_t>(ByteReader(bytes).ordered<std::uint64_t>());
    case int4: return static_cast<std::int32_t>(ByteReader(bytes).ordered<std::uint32_t>());
    default: return bytes;
  }
}

/// In PostgreSQL's binary forms.
struct BoundParameters {
  explicit BoundParameters(std::span<const SqlValue> parameters) : formats(parameters.size(), 1) {
    numbers.reserve(parameters.size() * sizeof(std::uint64_t));
    for (const SqlValue& value : parameters) {
      if (value.is_null()) {
        types.push_back(inferred);
        values.push_back(nullptr);
        lengths.push_back(0);
      } else if (value.is_text()) {
        add(text, value.text());
      } else if (value.blob() != nullptr) {
        add(bytea, value.blob()->bytes);
      } else {
        put_ordered(numbers, value.number());
        add(int8, std::string_view(numbers).substr(numbers.size() - sizeof(std::uint64_t)));
      }
    }
  }

  void add(Oid type, std::string_view content) {
    types.push_back(type);
    values.push_back(content.empty() ? "" : content.data());
    lengths.push_back(static_cast<int>(content.size()));
    bytes += content.size();
  }

  std::vector<Oid> types;
  std::vector<const char*> values;
  std::vector<int> lengths;
  std::vector<int> formats;
  std::string numbers;
  std::size_t bytes = 0;
};

}  // namespace

Result<std::unique_ptr<PostgresSession>> PostgresSession::connect(const Libpq& pq,
                                                                  const std::string& url,
                                                                  std::stop_token stop) {
  // The URL comes after the defaults, and so overrides them.
  const std::array<const char*, 6> names{"connect_timeout", "tcp_user_timeout", "application_name",
                                         "dbname",          "client_encoding",  nullptr};
  const std::array<const char*, 6> values{"3", "15000", "cobble", url.c_str(), "UTF8", nullptr};
  PGconn* const connection = pq.connectdbParams(names.data(), values.data(), 1);
  auto session = std::make_unique<PostgresSession>(pq, connection, std::move(stop));
  if (pq.status(connection) != CONNECTION_OK || pq.setnonblocking(connection, 1) != 0 ||
      pq.enterPipelineMode(connection) != 1) {
    return fail(ErrorCode::unavailable, "cannot connect to PostgreSQL: {}",
                first_line(pq.errorMessage(connection)));
  }
  pq.setNoticeProcessor(connection, [](void*, const char*) {}, nullptr);
  return session;
}

bool PostgresSession::is_at_rest() const {
  pollfd interest{.fd = pq_.socket(connection_.get()), .events = POLLIN, .revents = 0};
  return ::poll(&interest, 1, 0) == 0;
}

SqlRows PostgresSession::execute(const char* statement, std::span<const SqlValue> parameters) {
  send(statement, parameters);
  return returns_rows(statement) ? wait() : SqlRows();
}

void PostgresSession::send(const char* statement, std::span<const SqlValue> parameters) {
  if (fault_ != Fault::none) {
    return;
  }
  if (unmarked_bytes_ >= most_unmarked_bytes) {
    mark();
  }
  const BoundParameters bound(parameters);
  const std::string& name = prepared(statement, bound.types);
  check(pq_.sendQueryPrepared(connection_.get(), name.c_str(), static_cast<int>(parameters.size()),
                              bound.values.data(), bound.lengths.data(), bound.formats.data(),
                              1) == 1);
  unmarked_bytes_ += bound.bytes + statement_overhead_bytes;
}

const std::string& PostgresSession::prepared(const char* statement, const std::vector<Oid>& types) {
  const auto [place, added] = statements_.try_emplace({statement, types});
  if (added) {
    place->second = fmt::format("s{}", statements_.size());
    check(pq_.sendPrepare(connection_.get(), place->second.c_str(), statement,
                          static_cast<int>(types.size()), types.data()) == 1);
  }
  return place->second;
}

void PostgresSession::mark() {
  check(pq_.pipelineSync(connection_.get()) == 1);
  unmarked_bytes_ = 0;
  ++marks_;
}

SqlRows PostgresSession::wait() {
  SqlRows rows;
  if (fault_ == Fault::none) {
    mark();
  }
  while (marks_ > 0 && fault_ == Fault::none && await_result()) {
    // Null stands between the results of two statements.
    const std::unique_ptr<PGresult, decltype(Libpq::clear)> result(pq_.getResult(connection_.get()),
                                                                   pq_.clear);
    if (result) {
      take(result.get(), rows);
    }
  }
  return fault_ == Fault::none ? rows : SqlRows();
}

bool PostgresSession::await_result() {
  constexpr int slice_ms = 100;
  PGconn* const connection = connection_.get();
  auto heard = std::chrono::steady_clock::now();
  check(pq_.status(connection) == CONNECTION_OK);
  while (fault_ == Fault::none && pq_.isBusy(connection) != 0) {
    const int unsent = pq_.flush(connection);
    check(unsent >= 0);
    if (pq_.isBusy(connection) == 0) {
      break;  // Sending also reads.
    }
    const short events = unsent > 0 ? POLLIN | POLLOUT : POLLIN;
    pollfd interest{.fd = pq_.socket(connection), .events = events, .revents = 0};
    if (::poll(&interest, 1, slice_ms) > 0) {
      heard = std::chrono::steady_clock::now();
      check(pq_.consumeInput(connection) == 1);
    } else if (stop_.stop_requested()) {
      note(Fault::connection, ErrorCode::cancelled, "the store is closing");
    } else if (std::chrono::steady_clock::now() - heard > patience_) {
      note(Fault::connection, ErrorCode::timed_out,
           fmt::format("no answer in {} s", patience_.count()));
    }
  }
  return fault_ == Fault::none;
}

void PostgresSession::take(const PGresult* result, SqlRows& rows) {
  const ExecStatusType status = pq_.resultStatus(result);
  if (status == PGRES_PIPELINE_SYNC) {
    --marks_;
    return;
  }
  if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) {
    rows.assign(pq_.ntuples(result), SqlRow(pq_.nfields(result)));
    for (int row = 0; row < std::ssize(rows); ++row) {
      for (int column = 0; column < std::ssize(rows[row]); ++column) {
        if (pq_.getisnull(result, row, column) == 0) {
          const std::size_t size = pq_.getlength(result, row, column);
          rows[row][column] =
              decode_column(pq_.ftype(result, column), {pq_.getvalue(result, row, column), size});
        }
      }
    }
    return;
  }
  const char* const state = pq_.resultErrorField(result, PG_DIAG_SQLSTATE);
  const char* const message = pq_.resultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  const std::string_view code = state != nullptr ? state : "08";
  const std::string_view cause = message != nullptr ? message : pq_.errorMessage(connection_.get());
  if (code.starts_with("40")) {
    note(Fault::clash, ErrorCode::unavailable, cause);
  } else if (code.starts_with("08") || code.starts_with("57P") || code.starts_with("25")) {
    note(Fault::connection, ErrorCode::unavailable, cause);
  } else if (code == "22021") {  // Text that it cannot hold.
    note(Fault::statement, ErrorCode::invalid_argument, cause);
  } else {
    note(Fault::statement, code == "53100" ? ErrorCode::disk_full : ErrorCode::unavailable, cause);
  }
}

void PostgresSession::check(bool sent) {
  if (!sent) {
    note(Fault::connection, ErrorCode::unavailable, pq_.errorMessage(connection_.get()));
  }
}

void PostgresSession::note(Fault fault, ErrorCode code, std::string_view cause) {
  if (fault_ == Fault::none) {
    fault_ = fault;
    error_ = fail(code, "PostgreSQL: {}", first_line(cause));
  }
}

}  // namespace cobble

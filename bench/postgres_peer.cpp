#include "postgres_peer.hpp"

#include "failure.hpp"

namespace cobble::bench {

PostgresPeer::PostgresPeer(const std::string& url)
    : connection_(PQconnectdb(url.c_str()), PQfinish) {
  run("SET client_min_messages = error; SET timezone = 'UTC'; SET jit = off");
}

PostgresPeer::Rows PostgresPeer::checked(PGresult* result) {
  Rows rows(result, PQclear);
  if (PQresultStatus(result) == PGRES_FATAL_ERROR) {
    throw Failure(std::string("PostgreSQL: ") + PQerrorMessage(connection_.get()));
  }
  return rows;
}

void PostgresPeer::run(const std::string& statements) {
  checked(PQexec(connection_.get(), statements.c_str()));
}

PostgresPeer::Rows PostgresPeer::execute(const char* name,
                                         std::span<const char* const> parameters) {
  return checked(PQexecPrepared(connection_.get(), name, static_cast<int>(parameters.size()),
                                parameters.data(), nullptr, nullptr, 1));
}

void PostgresPeer::copy(const std::string& statement,
                        const std::function<std::string_view()>& next) {
  run(statement);
  for (std::string_view piece = next(); !piece.empty(); piece = next()) {
    PQputCopyData(connection_.get(), piece.data(), static_cast<int>(piece.size()));
  }
  PQputCopyEnd(connection_.get(), nullptr);
  while (PGresult* const result = PQgetResult(connection_.get())) {
    checked(result);
  }
}

}  // namespace cobble::bench

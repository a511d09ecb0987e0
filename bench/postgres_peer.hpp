// A connection to PostgreSQL, as a peer.
#pragma once

#include <libpq-fe.h>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace cobble::bench {

class PostgresPeer {
 public:
  using Rows = std::unique_ptr<PGresult, decltype(&PQclear)>;

  explicit PostgresPeer(const std::string& url);

  void run(const std::string& statements);
  /// Of a statement that `run` has prepared. Its rows come in the binary form.
  Rows execute(const char* name, std::span<const char* const> parameters);
  /// `next` gives the input in pieces, and then an empty one.
  void copy(const std::string& statement, const std::function<std::string_view()>& next);
  [[nodiscard]] int process() const { return PQbackendPID(connection_.get()); }

 private:
  Rows checked(PGresult* result);

  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_;
};

}  // namespace cobble::bench

// The thin seam under the catalog. Statements are written once, in the SQL that SQLite and
// PostgreSQL share, with parameters $1, $2 and so on. Both have now_ms(), the database's time.
#pragma once

#include <cobble/result.hpp>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

namespace cobble {

/// A parameter for a BYTEA column. The bytes must outlast the statement's call.
struct Blob {
  std::string_view bytes;
};

/// Null, an integer or text, which in a result may be any bytes.
class SqlValue {
 public:
  SqlValue() = default;
  SqlValue(std::string_view text) : value_(std::string(text)) {}
  SqlValue(std::string text) : value_(std::move(text)) {}
  SqlValue(Blob blob) : value_(blob) {}
  template <typename Integer>
    requires std::is_integral_v<Integer> || std::is_enum_v<Integer>
  SqlValue(Integer number) : value_(static_cast<std::int64_t>(number)) {}

  [[nodiscard]] bool is_null() const { return value_.index() == 0; }
  [[nodiscard]] bool is_text() const { return value_.index() == 2; }
  [[nodiscard]] const Blob* blob() const { return std::get_if<Blob>(&value_); }

  /// Zero, or empty, for a value of another kind.
  template <typename Integer = std::uint64_t>
  [[nodiscard]] Integer number() const {
    const auto* const held = std::get_if<std::int64_t>(&value_);
    return static_cast<Integer>(held != nullptr ? *held : 0);
  }
  [[nodiscard]] const std::string& text() const {
    static const std::string none;
    return is_text() ? std::get<std::string>(value_) : none;
  }

  [[nodiscard]] std::string take_text() {
    return is_text() ? std::move(std::get<std::string>(value_)) : std::string();
  }

 private:
  std::variant<std::monostate, std::int64_t, std::string, Blob> value_;
};

using SqlRow = std::vector<SqlValue>;
using SqlRows = std::vector<SqlRow>;

/// After a statement fails, later ones do nothing and return no rows, and the transaction ends
/// with that first error, whatever its body returns. So a body reads as if nothing could fail.
class Transaction {
 public:
  virtual ~Transaction() = default;

  /// `statement` is a literal: users' text travels only in parameters.
  template <typename... Parameters>
  SqlRows run(const char* statement, const Parameters&... parameters) {
    const SqlRow values{SqlValue(parameters)...};
    return execute(statement, values);
  }

  /// The first column of the first row; null if there is none.
  template <typename... Parameters>
  SqlValue value(const char* statement, const Parameters&... parameters) {
    const SqlRows rows = run(statement, parameters...);
    return rows.empty() ? SqlValue() : rows.front().front();
  }

  /// The first column of each row.
  template <typename... Parameters>
  std::vector<std::string> texts(const char* statement, const Parameters&... parameters) {
    std::vector<std::string> column;
    for (const SqlRow& row : run(statement, parameters...)) {
      column.push_back(row.front().text());
    }
    return column;
  }

  virtual SqlRows execute(const char* statement, std::span<const SqlValue> parameters) = 0;
};

enum class Access : std::uint8_t {
  read,   ///< On one snapshot.
  write,  ///< After every earlier one has ended.
  /// A write that may run beside others: it relies on the locks of the rows that it changes.
  concurrent,
};

/// Thread-safe.
class Sql {
 public:
  virtual ~Sql() = default;

  /// Makes the place in which tables can then be created.
  virtual Result<void> create() { return {}; }
  /// Looks for damage in the database, as far as it lets a client do so.
  virtual Result<void> check() = 0;

  /// Runs `body`, and commits durably if it succeeds. It may run more than once. After `io`, a
  /// write may or may not have committed.
  using Body = std::function<Result<void>(Transaction&)>;
  virtual Result<void> transact(Access access, const Body& body) = 0;

  /// The same for a body that returns a `Result<T>`.
  template <typename T, typename Function>
  Result<T> compute(Access access, const Function& body) {
    std::optional<T> computed;
    COBBLE_TRY(transact(access, [&](Transaction& transaction) -> Result<void> {
      COBBLE_ASSIGN(computed, Result<T>(body(transaction)));
      return {};
    }));
    return std::move(*computed);
  }
};

Result<std::unique_ptr<Sql>> open_sqlite(const std::filesystem::path& path);
/// Connects when it is first used, and again after a failure. All tables lie in `schema`, a plain
/// name. No error quotes `url`. `stop` ends every wait.
Result<std::unique_ptr<Sql>> open_postgres(std::string_view url, std::string_view schema,
                                           std::stop_token stop = {});

}  // namespace cobble

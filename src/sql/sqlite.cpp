// SQLite through a single connection, which rules out its race between writers and checkpoints.
#include "base/clock.hpp"
#include "base/errors.hpp"
#include "sql/sql.hpp"

#include <sqlite3.h>

#include <mutex>
#include <unordered_map>

namespace cobble {
namespace {

using Connection = std::unique_ptr<sqlite3, decltype(&sqlite3_close)>;
using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

ErrorCode code_of(int sqlite_code) {
  switch (sqlite_code) {
    case SQLITE_FULL: return ErrorCode::disk_full;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB: return ErrorCode::corrupt;
    case SQLITE_BUSY: return ErrorCode::unavailable;
    default: return ErrorCode::io;
  }
}

SqlRow read_row(sqlite3_stmt* statement) {
  SqlRow row(sqlite3_column_count(statement));
  for (int column = 0; column < std::ssize(row); ++column) {
    const int type = sqlite3_column_type(statement, column);
    if (type == SQLITE_INTEGER) {
      row[column] = sqlite3_column_int64(statement, column);
    } else if (type != SQLITE_NULL) {
      const auto* const text = static_cast<const char*>(sqlite3_column_blob(statement, column));
      row[column] = std::string_view(text, sqlite3_column_bytes(statement, column));
    }
  }
  return row;
}

void bind_parameters(sqlite3_stmt* statement, std::span<const SqlValue> parameters) {
  for (std::size_t number = 1; number <= parameters.size(); ++number) {
    const SqlValue& value = parameters[number - 1];
    // SQLite takes $2 for a name, and numbers its parameters as they first appear.
    const int slot = sqlite3_bind_parameter_index(statement, fmt::format("${}", number).c_str());
    if (value.is_text()) {
      sqlite3_bind_text64(statement, slot, value.text().data(), value.text().size(), nullptr,
                          SQLITE_UTF8);
    } else if (const Blob* const blob = value.blob()) {
      // A null pointer would make it NULL.
      sqlite3_bind_blob64(statement, slot, blob->bytes.empty() ? "" : blob->bytes.data(),
                          blob->bytes.size(), nullptr);
    } else if (!value.is_null()) {
      sqlite3_bind_int64(statement, slot, value.number<std::int64_t>());
    }
  }
}

void now_ms(sqlite3_context* context, int /*count*/, sqlite3_value** /*arguments*/) {
  sqlite3_result_int64(context, SystemClock().now().time_since_epoch().count());
}

class Sqlite final : public Sql, private Transaction {
 public:
  Sqlite(Connection connection, std::string path)
      : connection_(std::move(connection)), path_(std::move(path)) {}

  Result<void> configure() {
    sqlite3_busy_timeout(connection_.get(), 10'000);
    sqlite3_create_function(connection_.get(), "now_ms", 0, SQLITE_UTF8, nullptr, now_ms, nullptr,
                            nullptr);
    run("PRAGMA journal_mode = WAL");
    run("PRAGMA synchronous = FULL");
    run("PRAGMA temp_store = MEMORY");
    run("PRAGMA journal_size_limit = 4194304");
    return failure_;
  }

  Result<void> check() override {
    return transact(Access::read, [this](Transaction& sql) -> Result<void> {
      const std::string finding = sql.value("PRAGMA integrity_check(1)").text();
      if (finding != "ok") {
        return fail(ErrorCode::corrupt, "database {} is damaged: {}", path_, quote(finding));
      }
      return {};
    });
  }

  Result<void> transact(Access access, const Body& body) override {
    const std::lock_guard lock(mutex_);
    failure_ = {};
    run(access == Access::read ? "BEGIN" : "BEGIN IMMEDIATE");
    Result<void> outcome = body(*this);
    if (outcome) {
      run("COMMIT");
    }
    if (sqlite3_get_autocommit(connection_.get()) == 0) {
      sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    }
    return failure_ ? outcome : failure_;
  }

 private:
  SqlRows execute(const char* text, std::span<const SqlValue> parameters) override {
    sqlite3_stmt* const statement = failure_ ? prepared(text) : nullptr;
    if (statement == nullptr) {
      return {};
    }
    bind_parameters(statement, parameters);
    SqlRows rows;
    int code = SQLITE_OK;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
      rows.push_back(read_row(statement));
    }
    if (code != SQLITE_DONE) {
      note_failure(code);
      rows.clear();
    }
    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return rows;
  }

  sqlite3_stmt* prepared(const char* text) {
    if (const auto known = statements_.find(text); known != statements_.end()) {
      return known->second.get();
    }
    sqlite3_stmt* statement = nullptr;
    const int code = sqlite3_prepare_v2(connection_.get(), text, -1, &statement, nullptr);
    if (code != SQLITE_OK) {
      note_failure(code);
      return nullptr;
    }
    statements_.emplace(text, Statement(statement, sqlite3_finalize));
    return statement;
  }

  void note_failure(int code) {
    failure_ = fail(code_of(code), "database {}: {}", path_, sqlite3_errmsg(connection_.get()));
  }

  std::mutex mutex_;  // Guards all below.
  Connection connection_;
  std::string path_;
  std::unordered_map<const char*, Statement> statements_;
  Result<void> failure_;
};

}  // namespace

Result<std::unique_ptr<Sql>> open_sqlite(const std::filesystem::path& path) {
  sqlite3* handle = nullptr;
  const int code =
      sqlite3_open_v2(path.c_str(), &handle,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  Connection connection(handle, sqlite3_close);
  if (code != SQLITE_OK) {
    return fail(code_of(code), "cannot open database {}: {}", path.string(), sqlite3_errstr(code));
  }
  auto sqlite = std::make_unique<Sqlite>(std::move(connection), path.string());
  COBBLE_TRY(sqlite->configure());
  return {std::move(sqlite)};
}

}  // namespace cobble

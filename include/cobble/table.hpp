// Reading and writing one table.
#pragma once

#include <cobble/import.hpp>
#include <cobble/query.hpp>
#include <cobble/result.hpp>
#include <cobble/select.hpp>
#include <cobble/status.hpp>
#include <cobble/table_options.hpp>
#include <cobble/values.hpp>

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace cobble {

class Backend;
class Events;

/// A put, or with no value a delete.
struct Record {
  std::string_view key{};
  std::optional<std::string_view> value{};
};

/// A handle: cheap to copy, safe to share between threads, and it keeps its store open.
/// It follows the table's name through new versions. No call keeps a reference to its arguments.
class Table {
 public:
  [[nodiscard]] const std::string& name() const { return name_; }
  Result<TableInfo> info() const;
  /// Cheaper than `info`.
  Result<TableOptions> options() const;
  /// The same, if this process knows them without asking another. Never blocks.
  [[nodiscard]] std::optional<TableOptions> known_options() const;
  /// For an `events` table. Include <cobble/events.hpp>.
  [[nodiscard]] Events events() const;

  /// Damaged or unreachable data is an error, never a missing key.
  Result<Values> batch_get(std::span<const std::string_view> keys,
                           const ReadOptions& options = {}) const;
  Result<Values> batch_get(std::span<const std::string> keys,
                           const ReadOptions& options = {}) const;
  Result<Values> batch_get(std::initializer_list<std::string_view> keys,
                           const ReadOptions& options = {}) const;
  /// Never blocks.
  void batch_get(std::span<const std::string_view> keys, const ReadOptions& options,
                 ReadCallback done) const;

  /// The best passages of each page of a `pages` table, chosen where the pages are.
  Result<Selection> select(std::span<const std::string_view> keys,
                           const SelectOptions& options) const;
  Result<Selection> select(std::span<const std::string> keys, const SelectOptions& options) const;
  Result<Selection> select(std::initializer_list<std::string_view> keys,
                           const SelectOptions& options) const;
  /// Never blocks.
  void select(std::span<const std::string_view> keys, const SelectOptions& options,
              SelectCallback done) const;

  /// Applies all records or none; of two with one key, the later wins. After success they survive
  /// power loss and later reads show them. After `io` or `disk_full` the outcome is unknown.
  /// The first put creates the table, as `bytes` unless `requirements` names a type.
  Result<WriteToken> write(std::span<const Record> records,
                           const TableRequirements& requirements = {}) const;
  Result<WriteToken> write(std::initializer_list<Record> records,
                           const TableRequirements& requirements = {}) const;
  Result<WriteToken> put(std::string_view key, std::string_view value) const;
  Result<WriteToken> remove(std::string_view key) const;

  /// Commits every record of the sources or none, in bounded memory, and returns once they can be
  /// read. Creates the table if need be.
  Result<ImportReport> import(const ImportOptions& options) const;

  /// Visits every record of the current version, partition by partition, until `visit` fails.
  /// A record written or deleted meanwhile may or may not be seen.
  using Visitor = std::function<Result<void>(std::string_view key, std::string_view value)>;
  Result<void> scan(const Visitor& visit) const;

  /// Passes the table to `output`, piece by piece, as JSON Lines from which `import` reproduces it.
  using Output = std::function<Result<void>(std::string_view text)>;
  Result<void> export_json(const Output& output) const;

 private:
  friend class Database;
  Table(std::shared_ptr<Backend> backend, std::string name);

  std::shared_ptr<Backend> backend_;
  std::string name_;
};

}  // namespace cobble

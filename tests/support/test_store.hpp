// A store whose clock, files and background work are in the test's hands.
#pragma once

#include <cobble/cobble.hpp>

#include "api/local_backend.hpp"
#include "support/test.hpp"

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace cobble::test {

using Contents = std::map<std::string, std::string>;

class ManualClock final : public Clock {
 public:
  [[nodiscard]] Time now() const override { return Time(std::chrono::milliseconds(millis_)); }
  void advance(std::chrono::milliseconds time) { millis_ += time.count(); }

 private:
  std::atomic<std::int64_t> millis_ = 1'000'000'000'000;
};

/// It is closed at first, so that a test can change its options.
class TestStore {
 public:
  TestStore();

  /// Closes it first, if it is open. No `Table` of it may be left.
  Result<void> try_open();
  void open() { try_open().value(); }
  void close() { backend_.reset(); }

  [[nodiscard]] Store database() const { return StoreAccess::wrap(backend_); }
  [[nodiscard]] Table table(std::string_view name = "t") const {
    return database().table(name).value();
  }
  [[nodiscard]] LocalBackend& backend() const { return *backend_; }

  /// Does the background work until none is due.
  void settle() const;
  [[nodiscard]] std::uint64_t metric(std::string_view name) const;
  /// The paths in one of the data directory's folders, sorted.
  [[nodiscard]] std::vector<Path> paths_in(std::string_view folder) const;

  TemporaryDirectory directory;
  std::shared_ptr<ManualClock> clock = std::make_shared<ManualClock>();
  StoreOptions options;
  Environment environment;

 private:
  std::shared_ptr<LocalBackend> backend_;
};

/// Every record, by a scan. Empty if there is no such table.
Contents contents_of(const Table& table);
std::optional<std::string> get(const Table& table, std::string_view key);
void put_all(const Table& table, const Contents& contents);

/// An import's steps one by one, so that a test can act between them.
class StagedImport {
 public:
  static Result<StagedImport> begin(const TestStore& store, UploadRequest request);

  /// Each call adds at least one file to each partition that it touches.
  Result<void> add(const Contents& contents);
  Result<CommitReceipt> commit();
  [[nodiscard]] const std::string& id() const { return plan_.id; }

 private:
  StagedImport(LocalBackend& backend, UploadPlan plan)
      : backend_(&backend), plan_(std::move(plan)) {}

  LocalBackend* backend_;
  UploadPlan plan_;
  std::uint64_t files_ = 0;
};

Result<CommitReceipt> import_all(const TestStore& store, const Contents& contents,
                                 UploadRequest request = {});

/// Inverts one byte in place.
void flip_byte(const Path& file, std::size_t offset);

}  // namespace cobble::test

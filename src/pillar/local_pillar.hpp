// Pillar on a database that this process reaches itself.
#pragma once

#include "pillar/change.hpp"
#include "pillar/lorry.hpp"
#include "pillar/service.hpp"

namespace cobble {

struct PillarDatabase {
  pillar::Dialect dialect = pillar::Dialect::sqlite;
  std::function<Result<std::unique_ptr<Sql>>()> open{};
  /// Until it does, nothing but a change opens it, so a store that never uses Pillar has none.
  std::function<bool()> exists{};
};

/// Thread-safe.
class LocalPillar final : public PillarService {
 public:
  LocalPillar(Host& host, PillarDatabase database) : host_(host), source_(std::move(database)) {}

  Commit prepare(pillar::Intake intake) override;
  Result<std::string> position(std::string_view input) override;
  Result<pillar::ScanReply> scan(const pillar::ScanRequest& request) override;
  Result<std::string> get(std::string_view url) override;
  Result<void> set_blocked(std::string_view url, bool blocked) override;
  Result<void> set_subset(const Subset& wanted) override;
  Result<void> drop_subset(std::string_view name) override;
  Result<DeliveryReport> rebuild(std::string_view table) override;
  Result<DeliveryReport> deliver(const DeliveryOptions& options) override;
  Result<std::vector<Reject>> rejects(std::uint64_t after) override;
  Result<void> clear_rejects() override;
  Result<PillarStatus> status() override;

  /// Adds its figures and its problem, if it exists.
  void describe(Status& whole);

 private:
  bool exists();
  Result<Sql*> database();
  Result<std::uint64_t> change(const pillar::Change::Body& body);
  template <typename T>
  Result<T> query(const std::function<Result<T>(Transaction&)>& body);
  Result<LoadReport> apply(const pillar::Intake& intake,
                           std::span<const Result<pillar::Update>> updates);
  Result<void> change_subsets(const Sql::Body& body);
  /// Each judges a few documents again, and returns whether more await that.
  Result<bool> rescan();
  Result<bool> sweep();
  Result<void> deliver_all(const DeliveryOptions& options, DeliveryReport& report);

  Host& host_;
  PillarDatabase source_;
  std::mutex mutex_;  // Guards all below. The first two are set once.
  std::unique_ptr<Sql> sql_;
  std::optional<pillar::Lorry> lorry_;
  std::string problem_;
};

}  // namespace cobble

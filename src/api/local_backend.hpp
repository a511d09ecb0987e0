// A stand-alone store: a cluster of one, with its own catalog, objects and replica.
#pragma once

#include "api/catalog_backend.hpp"

namespace cobble {

class LocalBackend final : public CatalogBackend {
 public:
  static Result<std::shared_ptr<LocalBackend>> open(const StoreOptions& options,
                                                    const Environment& environment);
  explicit LocalBackend(Foundation foundation) : CatalogBackend(std::move(foundation)) {}
  ~LocalBackend() override { begin_closing(); }

  /// One step of background work. True if more is due.
  bool maintain() { return local_.maintenance.step(); }
  [[nodiscard]] const Parts& parts() const { return local_.parts; }

  void read(const Query& query, ReadCallback done) override {
    local_.reader.read(query, std::move(done));
  }
  Result<Values> read(const Query& query) override { return local_.reader.read(query); }

  Result<std::shared_ptr<const StateRows>> published_state(std::string_view table) override;
  std::optional<AtHand> at_hand(std::string_view table) override;
  Result<TableOptions> table_options(std::string_view table) override;
  std::optional<TableOptions> known_table_options(std::string_view table) override;
  Result<TableInfo> table_info(std::string_view table) override;
  Result<std::vector<TableInfo>> tables() override;
  Result<void> compact_table(std::string_view table, Scope scope) override;

  Result<Status> status() override;
  bool ready() override;
  Result<VerifyReport> verify(Scope /*scope*/) override { return local_.verify(); }

 private:
  Result<void> show_write(const std::string& table, std::span<const BatchObject> files) override;
  Result<WriteToken> show(const std::string& table, Urgency urgency) override;
  Result<void> tidy(std::string_view table) override;
  [[nodiscard]] bool are_applied(std::string_view table, std::span<const BatchObject> files) const;

  void forget_published(const std::string& table);

  ReplicaStack& local_ = *foundation_.local;
  std::mutex mutex_;  // Guards `published_`.
  std::map<std::string, std::shared_ptr<const StateRows>, std::less<>> published_;
};

}  // namespace cobble

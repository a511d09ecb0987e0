// One transaction that changes documents, with all that follows from it: memberships, the queue,
// rejects and counts.
#pragma once

#include "pillar/rows.hpp"

namespace cobble::pillar {

class Change {
 public:
  using Body = std::function<Result<void>(Change&)>;

  /// Runs `body` again if the subsets changed meanwhile. Returns how many entries it queued.
  static Result<std::uint64_t> run(Sql& database, const Clock& clock, const Body& body);

  Transaction& sql() { return sql_; }
  [[nodiscard]] Time now() const { return now_; }
  [[nodiscard]] std::span<const SubsetRule> rules() const { return rules_; }

  /// Locks documents, which are judged again when the change ends. Call it once.
  Result<void> lock(const std::set<std::string>& keys);
  /// For a locked key. `update` must outlive the change. An error is the update's fault.
  Result<void> merge(const std::string& key, const Update& update);
  Document& document(const std::string& key) { return held_.at(key).after; }
  void reject(std::string_view origin, std::string_view cause, std::string_view record);

 private:
  struct Held {
    Document before;
    Document after;
    std::map<std::uint64_t, const PartBody*> bodies{};  // By hash.
  };
  struct Entry {
    std::uint64_t destination;
    std::string_view key;
    std::uint64_t hash;
    std::uint64_t bytes;
  };

  Change(Transaction& sql, Time now) : sql_(sql), now_(now) {}
  Result<void> begin();
  void store(const std::string& key, Held& held);
  void note_consequences(std::string_view key, const Held& held);
  /// False if the subsets have changed.
  bool finish();
  void count_models();
  void enqueue(std::uint64_t position);

  Transaction& sql_;
  Time now_;
  std::uint64_t revision_ = 0;
  std::vector<SubsetRule> rules_;
  std::map<std::uint64_t, std::uint32_t> lanes_;  // By destination.
  Embeddings models_;
  Embeddings new_models_;

  std::map<std::string, Held> held_;
  std::vector<Entry> entries_;
  std::vector<Reject> rejects_;
  std::map<std::uint64_t, std::int64_t> joined_;  // By subset.
  std::map<std::string, std::int64_t> embedded_;  // By model.
  std::int64_t added_documents_ = 0;
};

}  // namespace cobble::pillar

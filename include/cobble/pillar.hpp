// Pillar keeps every document and decides which are worth serving; Lorry delivers those to their
// tables (docs/pillar.md).
#pragma once

#include <cobble/build.hpp>
#include <cobble/database.hpp>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace cobble {

/// The documents that a rule picks, and where they are published: `table` or `feed`.
struct Subset {
  std::string name{};
  std::string where{};
  std::string table{};
  std::string feed{};  ///< A directory or s3://bucket/prefix, as Lorry's process sees it.
  /// Empty for the newest chunking that has embeddings, or else the newest.
  std::string chunks{};
  /// Empty for all that belong to that chunking.
  std::vector<std::string> embeddings{};
  std::uint64_t members = 0;  ///< Only in reports.
};

struct LoadReport {
  std::uint64_t documents = 0;  ///< Records that were applied.
  std::uint64_t rejected = 0;   ///< Records that were set aside.
  std::uint64_t resumed = 0;    ///< Records that an earlier load had dealt with.
  std::uint64_t queued = 0;     ///< Puts and deletes.
  std::vector<std::string> rejected_examples{};
};

struct LoadOptions {
  /// JSON files, directories, s3:// objects and prefixes, or "-" for standard input.
  std::vector<std::string> sources{};
  std::stop_token stop{};
};

struct BackfillOptions {
  /// A backfill resumes where an unfinished one with this name and shard stopped.
  std::string name{};
  /// From JSON Lines of documents, without their embeddings, to JSON Lines of parts. It is called
  /// from several threads.
  std::function<Result<std::string>(std::string_view documents)> transform{};
  Shard shard{};
  std::uint32_t batch_documents = 256;
  unsigned parallel = 2;
  std::stop_token stop{};
};

struct Reject {
  std::uint64_t number = 0;
  std::string origin{};
  std::string cause{};
  std::string record{};  ///< Its first mebibyte.
};

struct QueueStatus {
  std::string destination{};  ///< "table:NAME" or "feed:LOCATION".
  std::uint64_t depth = 0;
  std::uint64_t age_ms = 0;  ///< Of its oldest entry.
};

struct PillarStatus {
  std::uint64_t documents = 0;
  std::uint64_t rejects = 0;
  bool rescanning = false;  ///< A changed rule has yet to see every document.
  std::vector<Subset> subsets{};
  std::vector<QueueStatus> queues{};
  std::string problem{};  ///< Why this process's last delivery failed.
};

struct DeliveryOptions {
  /// Go on until the queue is empty and readers show it. Otherwise deliver only what is due.
  bool drain = true;
  /// A batch is due once it is this large or this old.
  std::uint64_t batch_bytes = 64 * mebibyte;
  std::uint64_t batch_age_ms = 300;
  std::stop_token stop{};
};

struct DeliveryReport {
  std::uint64_t puts = 0;
  std::uint64_t deletes = 0;
  std::uint64_t batches = 0;
  std::uint64_t rebuilds = 0;
};

class PillarService;

/// A handle: cheap to copy, safe to share between threads, and it keeps its store open.
class Pillar {
 public:
  /// Merges updates, each a JSON object, in one transaction. Bad ones are set aside.
  Result<LoadReport> put(std::span<const std::string_view> documents) const;
  /// Each record of a file is applied once, however often the load is begun.
  Result<LoadReport> load(const LoadOptions& options) const;
  /// The document as JSON. Fails with `key_not_found` if Pillar has never heard of it.
  Result<std::string> get(std::string_view url) const;
  /// A blocked document is in no subset, whatever later crawls bring.
  Result<void> set_blocked(std::string_view url, bool blocked) const;

  /// Both return once every document has been judged by the new rules. A new table is made.
  Result<void> set_subset(const Subset& subset) const;
  Result<void> drop_subset(std::string_view name) const;

  Result<LoadReport> backfill(const BackfillOptions& options) const;
  /// Publishes the table's members as a new version, while updates go on, and switches to it.
  Result<DeliveryReport> rebuild(std::string_view table) const;
  /// Does Lorry's work. Any number of processes may, at once.
  Result<DeliveryReport> deliver(const DeliveryOptions& options = {}) const;

  /// The next few after the one with this number; none at the end.
  Result<std::vector<Reject>> rejects(std::uint64_t after = 0) const;
  Result<void> clear_rejects() const;
  Result<PillarStatus> status() const;

 private:
  friend class Database;
  friend struct PillarAccess;
  explicit Pillar(std::shared_ptr<PillarService> service) : service_(std::move(service)) {}

  std::shared_ptr<PillarService> service_;
};

namespace protocol {

/// Answers POST /pillar/`action`. A subset's feed must lie below one of `feed_roots`.
Result<std::string> answer_pillar(const Pillar& pillar, std::string_view action,
                                  std::string_view body, std::span<const std::string> feed_roots,
                                  const std::stop_token& stop);

std::string to_json(const PillarStatus& status);
std::string to_json(const Reject& reject);

}  // namespace protocol
}  // namespace cobble

// All that Pillar knows of a document, but for the bytes of its chunks and embeddings: enough to
// merge an update, and to decide what is published. None of this does any I/O.
#pragma once

#include <cobble/pillar.hpp>

#include "base/clock.hpp"
#include "pillar/rule.hpp"
#include "pillar/update.hpp"

#include <set>

namespace cobble::pillar {

struct Part {
  Microtime fetched_at{};
  std::uint64_t hash = 0;
  std::uint64_t bytes = 0;
  std::uint32_t count = 0;
  /// Of chunks: since when they have been as they are.
  Microtime changed_at{};
  /// Of an embedding: its chunking, and the hash of the chunks that it belongs to, once known.
  std::string chunks{};
  std::uint64_t chunks_hash = 0;

  bool operator==(const Part&) const = default;
};
using Parts = std::map<std::string, Part, std::less<>>;

struct SubsetRule {
  std::uint64_t id = 0;
  std::uint64_t destination = 0;
  Subset subset{};
  Rule rule{};
};

/// The parts that make a page.
struct Recipe {
  std::string chunks{};  ///< Empty if the document has none that suit.
  std::vector<std::string> embeddings{};
  std::uint64_t hash = 0;  ///< Of the page; never 0.
  std::uint64_t bytes = 0;

  bool operator==(const Recipe&) const = default;
};

struct Document {
  std::string url{};
  std::string metadata{};
  Microtime metadata_at = earliest_time;
  /// That of its newest update, unless it has been deleted since.
  std::optional<Microtime> fetched_at{};
  std::optional<Microtime> deleted_at{};
  bool blocked = false;
  Parts chunks{};
  Parts embeddings{};

  std::set<std::uint64_t> subsets{};
  std::map<std::uint64_t, Recipe> published{};  ///< By destination.
  std::optional<Time> review_at{};              ///< When its age may next change a verdict.

  bool operator==(const Document&) const = default;

  /// Takes each part that is no older than the one it has. An error changes nothing.
  Result<void> merge(const Update& update);
  /// Sets the last three members. Of the subsets that feed one destination, the first decides.
  void judge(std::span<const SubsetRule> rules, Time now);
  [[nodiscard]] bool matches_its_chunks(const Part& embedding) const;

  /// All but `url`, `metadata` and `review_at`, which are columns of their own.
  [[nodiscard]] std::string encode_state() const;
  Result<void> decode_state(std::string_view bytes);

 private:
  void erase_until(Microtime time);
  void merge_chunks(const std::string& name, const PartBody& body, Microtime time);
  Result<void> merge_embedding(const std::string& name, const PartBody& body, const Update& update,
                               Microtime time);
  [[nodiscard]] std::string chunking_for(const Subset& subset, std::string_view served) const;
  [[nodiscard]] Recipe recipe_for(const Subset& subset, std::string_view served) const;
};

}  // namespace cobble::pillar

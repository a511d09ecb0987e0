// An update of a document, parsed into the parts that Pillar stores.
#pragma once

#include "base/time_text.hpp"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace cobble::pillar {

struct PartBody {
  /// Of chunks, each text after its size; of an embedding, its floats.
  std::string bytes{};
  std::uint64_t hash = 0;
  std::uint32_t count = 0;       ///< Of passages.
  std::uint32_t dimensions = 0;  ///< Of an embedding.
  std::string chunks{};          ///< The chunking that an embedding belongs to.
};
using PartBodies = std::map<std::string, PartBody, std::less<>>;

/// What a backfill's command was given of a document.
struct Basis {
  Microtime fetched_at{};
  std::map<std::string, std::uint64_t, std::less<>> chunk_hashes{};
};
/// By URL.
using Bases = std::map<std::string, Basis, std::less<>>;

struct Update {
  std::string url{};
  Microtime fetched_at{};
  bool deleted = false;
  std::optional<std::string> metadata{};  ///< A compact JSON object.
  PartBodies chunks{};
  PartBodies embeddings{};
  /// Set if it was made from the document, and comes from no crawl of its own.
  std::optional<Basis> basis{};
};

Result<void> check_url(std::string_view url);
Result<Update> parse_update(std::string_view json, const Bases& bases = {});

/// Views of the texts in the bytes of a chunking.
std::vector<std::string_view> chunk_texts(std::string_view bytes);
std::vector<float> embedding_floats(std::string_view bytes);

}  // namespace cobble::pillar

// Pillar's tables, and reading from them.
#pragma once

#include "pillar/document.hpp"
#include "sql/sql.hpp"

/// What `document_from` reads.
#define COBBLE_DOCUMENT_COLUMNS "url, metadata, state, review_at"

namespace cobble::pillar {

enum class Dialect : std::uint8_t { sqlite, postgres };

/// Creates the tables, or migrates them to this release's.
Result<void> set_up(Sql& sql, Dialect dialect);

/// A row that has only just been made is a document with no URL.
Result<Document> document_from(const SqlRow& row);
Result<std::optional<Document>> read_document(Transaction& sql, std::string_view key);

using Documents = std::vector<std::pair<std::string, Document>>;
/// By key, from after `after` up to but not including `end`.
Result<Documents> read_documents(Transaction& sql, std::string_view after, std::size_t limit,
                                 std::string_view end = "g");

/// In the order of their names.
Result<std::vector<SubsetRule>> read_subsets(Transaction& sql);

/// Its encoding for a table. Vectors that `type` cannot hold are an `invalid_value`.
Result<std::string> read_page(Transaction& sql, std::string_view key, const Document& document,
                              const Recipe& recipe, VectorType type);

enum class Detail : std::uint8_t {
  whole,  ///< With what Pillar has made of it.
  for_backfill,
};
/// As it would be loaded.
Result<std::string> read_json(Transaction& sql, std::string_view key, const Document& document,
                              Detail detail);

}  // namespace cobble::pillar

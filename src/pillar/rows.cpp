#include "pillar/rows.hpp"

#include <cobble/page.hpp>

#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/json.hpp"
#include "sql/migrations.hpp"
#include "types/pages/encode.hpp"

#include <fmt/ranges.h>

#include <algorithm>

namespace cobble::pillar {
namespace {

Migration first_schema(Dialect dialect) {
  Migration statements{
      // Every writer locks this row last, so positions rise in the order of commits. revision
      // rises with each change of subsets or models. rescan_after is null unless some documents
      // have yet to be judged by the newest rules.
      "CREATE TABLE pillar (position BIGINT NOT NULL, revision BIGINT NOT NULL,"
      " documents BIGINT NOT NULL, rejects BIGINT NOT NULL, rescan_after BYTEA)",
      "INSERT INTO pillar VALUES (0, 0, 0, 0, NULL)",

      "CREATE TABLE documents (key BYTEA PRIMARY KEY, url TEXT, metadata TEXT, state BYTEA,"
      " review_at BIGINT)",
      "CREATE INDEX documents_by_review ON documents (review_at) WHERE review_at IS NOT NULL",
      "CREATE TABLE chunks (key BYTEA, name BYTEA, body BYTEA NOT NULL, PRIMARY KEY (key, name))",
      "CREATE TABLE embeddings (key BYTEA, name BYTEA, body BYTEA NOT NULL, PRIMARY KEY (key, "
      "name))",
      "CREATE TABLE models (name BYTEA PRIMARY KEY, dimensions BIGINT NOT NULL,"
      " documents BIGINT NOT NULL)",

      "CREATE TABLE subsets (name TEXT PRIMARY KEY, id BIGINT NOT NULL, rule TEXT NOT NULL,"
      " destination BIGINT NOT NULL, chunks BYTEA NOT NULL, embeddings BYTEA NOT NULL,"
      " members BIGINT NOT NULL)",
      "CREATE TABLE destinations (id BIGINT PRIMARY KEY, table_name TEXT NOT NULL,"
      " feed TEXT NOT NULL, lanes BIGINT NOT NULL, queued BIGINT NOT NULL,"
      " queued_bytes BIGINT NOT NULL)",

      // A lane is a partition's share of the queue. trimmed is its last entry that is gone.
      "CREATE TABLE lanes (destination BIGINT, lane BIGINT, head BIGINT NOT NULL,"
      " trimmed BIGINT NOT NULL, trimmed_stamp BIGINT NOT NULL, PRIMARY KEY (destination, lane))",
      // stamp is random, and tells a restored queue from the one that a cursor knew. hash is the
      // page's, or 0 for a delete.
      "CREATE TABLE queue (destination BIGINT, lane BIGINT, position BIGINT, stamp BIGINT NOT NULL,"
      " key BYTEA NOT NULL, hash BIGINT NOT NULL, bytes BIGINT NOT NULL, queued_at BIGINT NOT NULL,"
      " PRIMARY KEY (destination, lane, position))",

      "CREATE TABLE inputs (name BYTEA PRIMARY KEY, position TEXT NOT NULL)",
      "CREATE TABLE rejects (number BIGINT PRIMARY KEY, origin BYTEA NOT NULL,"
      " cause BYTEA NOT NULL, record BYTEA NOT NULL)",
  };
  if (dialect == Dialect::postgres) {
    statements.insert(statements.end(),
                      {// Floats do not compress, and PostgreSQL's default method is slow on text.
                       "ALTER TABLE embeddings ALTER body SET STORAGE EXTERNAL",
                       "ALTER TABLE chunks ALTER body SET STORAGE EXTERNAL",
                       "ALTER TABLE queue SET (autovacuum_vacuum_scale_factor = 0,"
                       " autovacuum_vacuum_threshold = 10000)"});
  }
  return statements;
}

Result<std::string> read_body(Transaction& sql, const char* statement, std::string_view key,
                              const Document& document, const Parts& family,
                              std::string_view name) {
  std::string bytes = sql.value(statement, Blob{key}, Blob{name}).take_text();
  const auto part = family.find(name);
  if (part == family.end() || checksum(bytes) != part->second.hash) {
    return fail(ErrorCode::corrupt, "part {} of {} is damaged in Pillar", quote(name),
                quote(document.url));
  }
  return bytes;
}

Result<std::string> read_chunks(Transaction& sql, std::string_view key, const Document& document,
                                std::string_view name) {
  return read_body(sql, "SELECT body FROM chunks WHERE key = $1 AND name = $2", key, document,
                   document.chunks, name);
}

Result<std::vector<float>> read_embedding(Transaction& sql, std::string_view key,
                                          const Document& document, std::string_view name) {
  COBBLE_ASSIGN(const std::string bytes,
                read_body(sql, "SELECT body FROM embeddings WHERE key = $1 AND name = $2", key,
                          document, document.embeddings, name));
  return embedding_floats(bytes);
}

void append_item(std::string& list, std::string_view item) {
  list.append(list.empty() ? "" : ",").append(item);
}

/// Those that match their chunks, and then what Pillar has made of the document.
Result<std::string> embeddings_and_standing(Transaction& sql, std::string_view key,
                                            const Document& document) {
  std::string embeddings;
  std::string stale;
  for (const auto& [name, part] : document.embeddings) {
    if (!document.matches_its_chunks(part)) {
      append_item(stale, json_string(name));
      continue;
    }
    COBBLE_ASSIGN(const std::vector<float> floats, read_embedding(sql, key, document, name));
    std::string vectors;
    for (std::size_t index = 0; index < part.count; ++index) {
      const std::size_t size = floats.size() / part.count;
      append_item(
          vectors,
          fmt::format("[{}]", fmt::join(std::span(floats).subspan(index * size, size), ",")));
    }
    append_item(embeddings, fmt::format(R"({}:{{"chunks":{},"vectors":[{}]}})", json_string(name),
                                        json_string(part.chunks), vectors));
  }
  std::string subsets;
  COBBLE_ASSIGN(const auto rules, read_subsets(sql));
  for (const SubsetRule& each : rules) {
    if (document.subsets.contains(each.id)) {
      append_item(subsets, json_string(each.subset.name));
    }
  }
  return fmt::format(
      R"({}"pillar":{{"key":"{}","blocked":{},"subsets":[{}],"stale_embeddings":[{}]}})",
      embeddings.empty() ? "" : R"("embeddings":{)" + embeddings + "},", key, document.blocked,
      subsets, stale);
}

}  // namespace

Result<void> set_up(Sql& sql, Dialect dialect) {
  return migrate(sql, std::vector<Migration>{first_schema(dialect)});
}

Result<Document> document_from(const SqlRow& row) {
  Document document{.url = row[0].text(), .metadata = row[1].text()};
  if (!row[3].is_null()) {
    document.review_at = Time(std::chrono::milliseconds(row[3].number<std::int64_t>()));
  }
  COBBLE_TRY(row[2].is_null() ? Result<void>() : document.decode_state(row[2].text()));
  return document;
}

Result<std::optional<Document>> read_document(Transaction& sql, std::string_view key) {
  const SqlRows rows =
      sql.run("SELECT " COBBLE_DOCUMENT_COLUMNS " FROM documents WHERE key = $1", Blob{key});
  if (rows.empty()) {
    return std::optional<Document>();
  }
  COBBLE_ASSIGN(Document document, document_from(rows.front()));
  return std::optional(std::move(document));
}

Result<Documents> read_documents(Transaction& sql, std::string_view after, std::size_t limit,
                                 std::string_view end) {
  Documents documents;
  for (const SqlRow& row : sql.run("SELECT " COBBLE_DOCUMENT_COLUMNS ", key FROM documents"
                                   " WHERE key > $1 AND key < $2 ORDER BY key LIMIT $3",
                                   Blob{after}, Blob{end}, limit)) {
    COBBLE_ASSIGN(Document document, document_from(row));
    documents.emplace_back(row.back().text(), std::move(document));
  }
  return documents;
}

Result<std::vector<SubsetRule>> read_subsets(Transaction& sql) {
  std::vector<SubsetRule> rules;
  for (const SqlRow& row :
       sql.run("SELECT subsets.id, destination, name, rule, table_name, feed, chunks, embeddings,"
               " members FROM subsets JOIN destinations ON destinations.id = destination")) {
    SubsetRule& each = rules.emplace_back(SubsetRule{row[0].number(),
                                                     row[1].number(),
                                                     {row[2].text(),
                                                      row[3].text(),
                                                      row[4].text(),
                                                      row[5].text(),
                                                      row[6].text(),
                                                      {},
                                                      row[8].number()}});
    const auto names = chunk_texts(row[7].text());
    each.subset.embeddings.assign(names.begin(), names.end());
    COBBLE_ASSIGN(each.rule, Rule::parse(each.subset.where));
  }
  std::ranges::sort(rules, {}, [](const SubsetRule& each) { return each.subset.name; });
  return rules;
}

Result<std::string> read_page(Transaction& sql, std::string_view key, const Document& document,
                              const Recipe& recipe, VectorType type) {
  const std::string fields =
      fmt::format(R"({{"url":{}{}{}}})", json_string(document.url),
                  document.metadata.empty() ? "" : R"(,"metadata":)", document.metadata);
  Page page{.fields = fields};
  COBBLE_ASSIGN(const std::string chunks, recipe.chunks.empty()
                                              ? std::string()
                                              : read_chunks(sql, key, document, recipe.chunks));
  for (const std::string_view text : chunk_texts(chunks)) {
    page.passages.push_back({.text = text});
  }
  std::vector<std::vector<float>> vectors;
  for (const std::string& name : recipe.embeddings) {
    COBBLE_ASSIGN(vectors.emplace_back(), read_embedding(sql, key, document, name));
    page.embeddings.push_back({name, vectors.back()});
  }
  std::string encoded;
  COBBLE_TRY(pages::assemble(page, type, encoded));
  return encoded;
}

Result<std::string> read_json(Transaction& sql, std::string_view key, const Document& document,
                              Detail detail) {
  std::string members = R"("url":)" + json_string(document.url);
  if (const auto time = document.fetched_at ? document.fetched_at : document.deleted_at) {
    members += fmt::format(R"(,"fetched_at":"{}"{})", time_text(*time),
                           document.fetched_at ? "" : R"(,"deleted":true)");
  }
  members += document.metadata.empty() ? "" : R"(,"metadata":)" + document.metadata;
  std::string chunkings;
  for (const auto& [name, part] : document.chunks) {
    COBBLE_ASSIGN(const std::string bytes, read_chunks(sql, key, document, name));
    std::string texts;
    for (const std::string_view text : chunk_texts(bytes)) {
      append_item(texts, json_string(text));
    }
    append_item(chunkings, fmt::format("{}:[{}]", json_string(name), texts));
  }
  members += chunkings.empty() ? "" : R"(,"chunks":{)" + chunkings + '}';
  if (detail == Detail::whole) {
    COBBLE_ASSIGN(const std::string rest, embeddings_and_standing(sql, key, document));
    append_item(members, rest);
  }
  return '{' + members + '}';
}

}  // namespace cobble::pillar

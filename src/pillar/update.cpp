#include "pillar/update.hpp"

#include <cobble/page.hpp>

#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "types/pages/elements.hpp"
#include "wire/fields.hpp"

#include <algorithm>
#include <array>

namespace cobble::pillar {
namespace {

using protocol::Field;
using protocol::field;

constexpr std::size_t max_url_bytes = 16 * kibibyte;
constexpr std::size_t max_metadata_bytes = mebibyte;

Result<void> read_chunks(JsonReader& json, PartBody& body) {
  std::string scratch;
  return json.elements([&]() -> Result<void> {
    COBBLE_ASSIGN(const std::string_view text, json.string(scratch));
    put_sized(body.bytes, text);
    ++body.count;
    return {};
  });
}

Result<void> read_vectors(JsonReader& json, PartBody& body) {
  std::vector<float> vector;
  return json.elements([&]() -> Result<void> {
    vector.clear();
    COBBLE_TRY(json.floats(vector, max_dimensions));
    COBBLE_TRY(pages::check_dimensions(vector.size()));
    if (body.count++ > 0 && vector.size() != body.dimensions) {
      return fail(ErrorCode::invalid_value, "vector {} has {} dimensions, and the first has {}",
                  body.count, vector.size(), body.dimensions);
    }
    body.dimensions = static_cast<std::uint32_t>(vector.size());
    body.bytes.append(reinterpret_cast<const char*>(vector.data()), vector.size() * sizeof(float));
    return {};
  });
}

Result<void> read_embedding(JsonReader& json, PartBody& body) {
  bool has_vectors = false;
  const std::array fields{field("chunks", body.chunks), Field{"vectors", [&](JsonReader& in) {
                                                                has_vectors = true;
                                                                return read_vectors(in, body);
                                                              }}};
  COBBLE_TRY(read_fields(json, fields, protocol::Unknown::refuse));
  if (body.chunks.empty() || !has_vectors) {
    return fail(ErrorCode::invalid_value,
                R"(an embedding needs "vectors", and "chunks", the name of their chunking)");
  }
  return {};
}

Field parts_field(std::string_view name, PartBodies& parts,
                  Result<void> (*read)(JsonReader&, PartBody&)) {
  return {name, [&parts, read](JsonReader& json) {
            return json.members([&](std::string_view part) -> Result<void> {
              COBBLE_TRY(pages::check_embedding_name(part));
              const auto [place, added] = parts.try_emplace(std::string(part));
              const Result<void> outcome =
                  added ? read(json, place->second)
                        : fail(ErrorCode::invalid_value, "it is given twice");
              COBBLE_TRY(outcome ? outcome : outcome.error().within(quote(place->first)));
              place->second.hash = checksum(place->second.bytes);
              return {};
            });
          }};
}

Result<void> read_metadata(JsonReader& json, std::optional<std::string>& metadata) {
  const JsonKind kind = json.peek();
  COBBLE_ASSIGN(const std::string_view text, json.raw(2));
  if (kind != JsonKind::object || text.size() > max_metadata_bytes) {
    return fail(ErrorCode::invalid_value, "it must be an object of at most {} bytes",
                max_metadata_bytes);
  }
  append_compact_json(metadata.emplace(), text);
  return {};
}

Result<void> read_time(JsonReader& json, std::optional<Microtime>& time) {
  std::string scratch;
  COBBLE_ASSIGN(const std::string_view text,
                json.peek() == JsonKind::string ? json.string(scratch) : json.raw());
  COBBLE_ASSIGN(time, parse_time(text));
  return {};
}

/// What `pillar get` adds to a document, so that its output can be loaded.
Field ignored(std::string_view name) {
  return {name, [](JsonReader& json) -> Result<void> {
            COBBLE_TRY(json.raw());
            return {};
          }};
}

}  // namespace

Result<void> check_url(std::string_view url) {
  if (url.empty() || url.size() > max_url_bytes || url.contains('\0') || !is_utf8(url)) {
    return fail(ErrorCode::invalid_key, R"(a document needs a "url" of 1 to {} bytes of text)",
                max_url_bytes);
  }
  return {};
}

Result<Update> parse_update(std::string_view json, const Bases& bases) {
  Update update;
  std::optional<Microtime> fetched_at;
  const std::array fields{
      field("url", update.url),
      Field{"fetched_at", [&](JsonReader& in) { return read_time(in, fetched_at); }},
      field("deleted", update.deleted),
      Field{"metadata", [&](JsonReader& in) { return read_metadata(in, update.metadata); }},
      parts_field("chunks", update.chunks, read_chunks),
      parts_field("embeddings", update.embeddings, read_embedding),
      ignored("pillar")};
  COBBLE_TRY(read_message(json, fields, protocol::Unknown::refuse));
  COBBLE_TRY(check_url(update.url));
  if (const auto given = bases.find(update.url);
      given != bases.end() && (!fetched_at || fetched_at == given->second.fetched_at)) {
    fetched_at = update.basis.emplace(given->second).fetched_at;
  }
  if (!fetched_at) {
    return fail(ErrorCode::invalid_value,
                R"(a document needs "fetched_at", the time of its crawl)");
  }
  update.fetched_at = *fetched_at;
  if (update.deleted && (update.metadata || !update.chunks.empty() || !update.embeddings.empty())) {
    return fail(ErrorCode::invalid_value, "a deleted document has no parts");
  }
  return update;
}

std::vector<std::string_view> chunk_texts(std::string_view bytes) {
  std::vector<std::string_view> texts;
  for (ByteReader in(bytes); !in.rest().empty();) {
    texts.push_back(in.sized());
  }
  return texts;
}

std::vector<float> embedding_floats(std::string_view bytes) {
  std::vector<float> floats(bytes.size() / sizeof(float));
  bytes.copy(reinterpret_cast<char*>(floats.data()), floats.size() * sizeof(float));
  return floats;
}

}  // namespace cobble::pillar

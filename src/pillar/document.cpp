#include "pillar/document.hpp"

#include <cobble/page.hpp>

#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "base/hash.hpp"

#include <algorithm>

namespace cobble::pillar {
namespace {

constexpr std::uint64_t state_format = 1;
/// Of all its parts. Any page that is made of them then fits a value, with its passages' overhead.
constexpr std::uint64_t max_document_bytes = 48 * mebibyte;
constexpr std::uint64_t passage_overhead_bytes = 16;

bool wants(const Subset& subset, std::string_view embedding) {
  return subset.embeddings.empty() || std::ranges::contains(subset.embeddings, embedding);
}

void put_time(std::string& out, std::optional<Microtime> time) {
  put_fixed<std::int64_t>(out, time ? time->time_since_epoch().count() : INT64_MIN);
}

std::optional<Microtime> read_time(ByteReader& in) {
  const auto count = in.fixed<std::int64_t>();
  return count == INT64_MIN ? std::nullopt
                            : std::optional(Microtime(std::chrono::microseconds(count)));
}

}  // namespace

bool Document::matches_its_chunks(const Part& embedding) const {
  const auto own = chunks.find(embedding.chunks);
  return own != chunks.end() && own->second.hash == embedding.chunks_hash;
}

void Document::erase_until(Microtime time) {
  deleted_at = time;
  const auto is_older = [time](const auto& part) { return part.second.fetched_at <= time; };
  std::erase_if(chunks, is_older);
  std::erase_if(embeddings, is_older);
  if (metadata_at <= time) {
    metadata.clear();
  }
  if (fetched_at <= time) {
    fetched_at.reset();
  }
}

void Document::merge_chunks(const std::string& name, const PartBody& body, Microtime time) {
  const auto old = chunks.find(name);
  if (old != chunks.end() && old->second.fetched_at > time) {
    return;
  }
  const bool same = old != chunks.end() && old->second.hash == body.hash;
  const bool is_new_crawl = old == chunks.end() || old->second.fetched_at < time;
  const Microtime changed_at = same ? old->second.changed_at : time;
  chunks[name] = {time, body.hash, body.bytes.size(), body.count, changed_at};
  for (auto& [model, embedding] : embeddings) {
    // It came before the chunks of its crawl.
    if ((embedding.chunks_hash == 0 || is_new_crawl) && embedding.chunks == name &&
        embedding.fetched_at == time && embedding.count == body.count) {
      embedding.chunks_hash = body.hash;
    }
  }
}

Result<void> Document::merge_embedding(const std::string& name, const PartBody& body,
                                       const Update& update, Microtime time) {
  const auto wrong_count = [&](std::uint32_t count) {
    return fail(ErrorCode::invalid_value,
                "embedding {} has {} vectors, but chunking {} has {} chunks", quote(name),
                body.count, quote(body.chunks), count);
  };
  Part part{time, body.hash, body.bytes.size(), body.count, {}, body.chunks};
  if (const auto brought = update.chunks.find(body.chunks); brought != update.chunks.end()) {
    COBBLE_TRY(brought->second.count == body.count ? Result<void>()
                                                   : wrong_count(brought->second.count));
    part.chunks_hash = brought->second.hash;
  } else if (update.basis && update.basis->chunk_hashes.contains(body.chunks)) {
    part.chunks_hash = update.basis->chunk_hashes.at(body.chunks);
    if (!matches_its_chunks(part)) {
      return {};  // They changed while it was made.
    }
    const Part& own = chunks.at(body.chunks);
    COBBLE_TRY(own.count == body.count ? Result<void>() : wrong_count(own.count));
  } else if (const auto held = chunks.find(body.chunks);
             held != chunks.end() && update.fetched_at >= held->second.changed_at) {
    if (held->second.count == body.count) {
      part.chunks_hash = held->second.hash;
    } else if (update.fetched_at <= held->second.fetched_at) {
      return wrong_count(held->second.count);
    }
  }
  if (const auto old = embeddings.find(name);
      old == embeddings.end() || old->second.fetched_at <= update.fetched_at) {
    embeddings[name] = std::move(part);
  }
  return {};
}

Result<void> Document::merge(const Update& update) {
  Document next = *this;
  next.url = update.url;
  if (update.fetched_at <= deleted_at) {
    return {};
  }
  if (update.deleted) {
    next.erase_until(update.fetched_at);
  } else {
    next.fetched_at = std::max(fetched_at.value_or(earliest_time), update.fetched_at);
  }
  // What a backfill makes is as old as what it was made from, so a crawl that is late still wins.
  Microtime text_at = update.fetched_at;
  if (update.basis && !chunks.empty()) {
    const auto crawled = [](const auto& part) { return part.second.fetched_at; };
    text_at = std::min(text_at, crawled(*std::ranges::max_element(chunks, {}, crawled)));
  }
  if (update.metadata && update.fetched_at >= metadata_at) {
    next.metadata = *update.metadata;
    next.metadata_at = update.basis && !metadata.empty() ? metadata_at : update.fetched_at;
  }
  for (const auto& [name, body] : update.chunks) {
    next.merge_chunks(name, body, text_at);
  }
  for (const auto& [name, body] : update.embeddings) {
    COBBLE_TRY(next.merge_embedding(name, body, update, text_at));
  }
  std::uint64_t bytes = 0;
  for (const Parts* const family : {&next.chunks, &next.embeddings}) {
    for (const auto& [name, part] : *family) {
      bytes += part.bytes + (part.count * passage_overhead_bytes);
    }
  }
  if (bytes > max_document_bytes ||
      std::max(next.chunks.size(), next.embeddings.size()) > max_embeddings) {
    return fail(ErrorCode::too_large,
                "the document would pass the limit of {} MiB, {} chunkings or {} embeddings",
                max_document_bytes / mebibyte, max_embeddings, max_embeddings);
  }
  *this = std::move(next);
  return {};
}

/// Of those with embeddings if there are any, the newest; and of equals, the one that is served.
std::string Document::chunking_for(const Subset& subset, std::string_view served) const {
  const auto merit = [&](const auto& chunking) {
    const bool is_embedded = std::ranges::any_of(embeddings, [&](const auto& embedding) {
      return embedding.second.chunks == chunking.first && wants(subset, embedding.first);
    });
    return std::tuple(is_embedded, chunking.second.fetched_at, chunking.first == served);
  };
  return subset.chunks.empty() && !chunks.empty()
             ? std::ranges::max_element(chunks, {}, merit)->first
             : subset.chunks;
}

Recipe Document::recipe_for(const Subset& subset, std::string_view served) const {
  const auto chosen = chunks.find(chunking_for(subset, served));
  Recipe recipe{.chunks = chosen == chunks.end() ? "" : chosen->first};
  for (const auto& [name, embedding] : embeddings) {
    if (embedding.chunks == recipe.chunks && wants(subset, name) && matches_its_chunks(embedding)) {
      recipe.embeddings.push_back(name);
    }
  }
  if (chosen != chunks.end() && chosen->second.count == 0) {
    recipe.embeddings.clear();
  }

  std::string content;
  put_sized(content, metadata);
  put_fixed(content, chosen == chunks.end() ? 0 : chosen->second.hash);
  recipe.bytes = url.size() + metadata.size() + (chosen == chunks.end() ? 0 : chosen->second.bytes);
  for (const std::string& name : recipe.embeddings) {
    put_sized(content, name);
    put_fixed(content, embeddings.at(name).hash);
    recipe.bytes += embeddings.at(name).bytes;
  }
  recipe.hash = checksum(content) | 1;
  return recipe;
}

void Document::judge(std::span<const SubsetRule> rules, Time now) {
  subsets.clear();
  auto earlier = std::exchange(published, {});
  review_at.reset();
  if (!fetched_at || blocked) {
    return;
  }
  const Time fetched = std::chrono::floor<std::chrono::milliseconds>(*fetched_at);
  for (const SubsetRule& each : rules) {
    if (each.rule.holds({url, metadata, now - fetched})) {
      subsets.insert(each.id);
      if (!published.contains(each.destination)) {
        published[each.destination] = recipe_for(each.subset, earlier[each.destination].chunks);
      }
    }
    for (const std::chrono::milliseconds age : each.rule.ages()) {
      // A verdict changes at that age, or just after it.
      const Time turn = fetched + age + std::chrono::milliseconds(fetched + age == now ? 1 : 0);
      if (turn > now) {
        review_at = std::min(review_at.value_or(turn), turn);
      }
    }
  }
}

std::string Document::encode_state() const {
  std::string out;
  put_varint(out, state_format);
  put_time(out, metadata_at);
  put_time(out, fetched_at);
  put_time(out, deleted_at);
  put_varint(out, blocked ? 1 : 0);
  for (const Parts* const family : {&chunks, &embeddings}) {
    put_varint(out, family->size());
    for (const auto& [name, part] : *family) {
      put_sized(out, name);
      put_time(out, part.fetched_at);
      put_fixed(out, part.hash);
      put_varint(out, part.bytes);
      put_fixed(out, part.count);
      put_time(out, part.changed_at);
      put_sized(out, part.chunks);
      put_fixed(out, part.chunks_hash);
    }
  }
  put_varint(out, subsets.size());
  for (const std::uint64_t subset : subsets) {
    put_fixed(out, subset);
  }
  put_varint(out, published.size());
  for (const auto& [destination, recipe] : published) {
    put_fixed(out, destination);
    put_sized(out, recipe.chunks);
    put_fixed(out, recipe.hash);
    put_varint(out, recipe.bytes);
    put_varint(out, recipe.embeddings.size());
    for (const std::string& name : recipe.embeddings) {
      put_sized(out, name);
    }
  }
  return out;
}

Result<void> Document::decode_state(std::string_view bytes) {
  ByteReader in(bytes);
  const auto each = [&in](const auto& read_one) {
    for (std::uint64_t left = in.varint(); left > 0 && in.ok(); --left) {
      read_one();
    }
  };
  const auto time = [&in] { return read_time(in).value_or(earliest_time); };
  if (in.varint() > state_format) {
    return fail(ErrorCode::unsupported_format, "a later release wrote {}; upgrade Cobble",
                quote(url));
  }
  metadata_at = time();
  fetched_at = read_time(in);
  deleted_at = read_time(in);
  blocked = in.varint() != 0;
  for (Parts* const family : {&chunks, &embeddings}) {
    each([&] {
      Part& part = (*family)[std::string(in.sized())];
      part = {time(),
              in.fixed<std::uint64_t>(),
              in.varint(),
              in.fixed<std::uint32_t>(),
              time(),
              std::string(in.sized()),
              in.fixed<std::uint64_t>()};
    });
  }
  each([&] { subsets.insert(in.fixed<std::uint64_t>()); });
  each([&] {
    Recipe& recipe = published[in.fixed<std::uint64_t>()];
    recipe = {
        .chunks = std::string(in.sized()), .hash = in.fixed<std::uint64_t>(), .bytes = in.varint()};
    each([&] { recipe.embeddings.emplace_back(in.sized()); });
  });
  return in.finished() ? Result<void>()
                       : fail(ErrorCode::corrupt, "Pillar's state of {} is damaged", quote(url));
}

}  // namespace cobble::pillar

#include "pillar/change.hpp"

#include <cobble/page.hpp>

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "base/random.hpp"

#include <array>

namespace cobble::pillar {
namespace {

constexpr unsigned most_attempts = 20;

struct Family {
  Parts Document::* parts;
  const char* put;
  const char* erase;
};
constexpr std::array families{
    Family{&Document::chunks,
           "INSERT INTO chunks VALUES ($1, $2, $3) ON CONFLICT (key, name)"
           " DO UPDATE SET body = excluded.body",
           "DELETE FROM chunks WHERE key = $1 AND name = $2"},
    Family{&Document::embeddings,
           "INSERT INTO embeddings VALUES ($1, $2, $3) ON CONFLICT (key, name)"
           " DO UPDATE SET body = excluded.body",
           "DELETE FROM embeddings WHERE key = $1 AND name = $2"}};

}  // namespace

Result<std::uint64_t> Change::run(Sql& database, const Clock& clock, const Body& body) {
  for (unsigned attempts = 1;; ++attempts) {
    bool overtaken = false;
    auto queued = database.compute<std::uint64_t>(
        Access::concurrent, [&](Transaction& sql) -> Result<std::uint64_t> {
          Change change(sql, clock.now());
          COBBLE_TRY(change.begin());
          COBBLE_TRY(body(change));
          overtaken = !change.finish();
          if (overtaken) {
            return fail(ErrorCode::unavailable, "the subsets keep changing; try again");
          }
          return change.entries_.size();
        });
    if (queued || !overtaken || attempts == most_attempts) {
      return queued;
    }
  }
}

Result<void> Change::begin() {
  revision_ = sql_.value("SELECT revision FROM pillar").number();
  COBBLE_ASSIGN(rules_, read_subsets(sql_));
  for (const SqlRow& row : sql_.run("SELECT id, lanes FROM destinations")) {
    lanes_[row[0].number()] = row[1].number<std::uint32_t>();
  }
  for (const SqlRow& row : sql_.run("SELECT name, dimensions FROM models")) {
    models_[row[0].text()] = row[1].number<std::uint32_t>();
  }
  return {};
}

// In the order of their keys, so that two changes cannot wait for each other.
Result<void> Change::lock(const std::set<std::string>& keys) {
  for (const std::string& key : keys) {
    const SqlRows rows = sql_.run(
        "INSERT INTO documents (key) VALUES ($1) ON CONFLICT (key) DO UPDATE SET url = "
        "documents.url"
        " RETURNING " COBBLE_DOCUMENT_COLUMNS,
        Blob{key});
    COBBLE_ASSIGN(const Document stored, rows.empty() ? Document() : document_from(rows.front()));
    held_.emplace(key, Held{stored, stored});
  }
  return {};
}

Result<void> Change::merge(const std::string& key, const Update& update) {
  // A table takes one size of vector for each name, and one odd page would stop its deliveries.
  Embeddings unknown;
  for (const auto& [name, body] : update.embeddings) {
    const auto known = models_.find(name);
    if (body.count > 0 && known == models_.end()) {
      unknown[name] = body.dimensions;
    } else if (body.count > 0 && known->second != body.dimensions) {
      return fail(ErrorCode::invalid_value,
                  "embedding {} has {} dimensions here, and {} in other documents", quote(name),
                  body.dimensions, known->second);
    }
  }
  if (models_.size() + unknown.size() > max_embeddings) {
    return fail(ErrorCode::too_large, "Pillar's documents have at most {} embeddings in all",
                max_embeddings);
  }
  Held& held = held_.at(key);
  COBBLE_TRY(held.after.merge(update));
  models_.insert_range(unknown);
  new_models_.merge(unknown);
  for (const PartBodies* const family : {&update.chunks, &update.embeddings}) {
    for (const auto& [name, body] : *family) {
      held.bodies[body.hash] = &body;
    }
  }
  return {};
}

void Change::reject(std::string_view origin, std::string_view cause, std::string_view record) {
  rejects_.push_back(
      {0, std::string(origin), std::string(cause), std::string(record.substr(0, mebibyte))});
}

void Change::store(const std::string& key, Held& held) {
  const Document& after = held.after;
  if (after.url.empty()) {
    sql_.run("DELETE FROM documents WHERE key = $1", Blob{key});
    return;
  }
  for (const Family& family : families) {
    const Parts& old = held.before.*family.parts;
    for (const auto& [name, part] : after.*family.parts) {
      if (const auto same = old.find(name); same == old.end() || same->second.hash != part.hash) {
        sql_.run(family.put, Blob{key}, Blob{name}, Blob{held.bodies.at(part.hash)->bytes});
      }
    }
    for (const auto& [name, part] : old) {
      if (!(after.*family.parts).contains(name)) {
        sql_.run(family.erase, Blob{key}, Blob{name});
      }
    }
  }
  if (after != held.before) {
    sql_.run(
        "UPDATE documents SET url = $2, metadata = $3, state = $4, review_at = $5 WHERE key = $1",
        Blob{key}, after.url, after.metadata, Blob{after.encode_state()},
        after.review_at ? SqlValue(after.review_at->time_since_epoch().count()) : SqlValue());
  }
}

void Change::note_consequences(std::string_view key, const Held& held) {
  const auto& [before, after, bodies] = held;
  added_documents_ += (after.fetched_at ? 1 : 0) - (before.fetched_at ? 1 : 0);
  for (const auto& [document, sign] : {std::pair(&before, -1), std::pair(&after, 1)}) {
    for (const auto& [name, part] : document->embeddings) {
      embedded_[name] += part.count > 0 ? sign : 0;
    }
  }
  for (const std::uint64_t subset : before.subsets) {
    joined_[subset] -= 1;
  }
  for (const std::uint64_t subset : after.subsets) {
    joined_[subset] += 1;
  }
  for (const auto& [destination, recipe] : after.published) {
    if (const auto old = before.published.find(destination);
        old == before.published.end() || old->second.hash != recipe.hash) {
      entries_.push_back({destination, key, recipe.hash, recipe.bytes});
    }
  }
  for (const auto& [destination, recipe] : before.published) {
    if (!after.published.contains(destination)) {
      entries_.push_back({destination, key, 0, key.size()});
    }
  }
}

bool Change::finish() {
  for (auto& [key, held] : held_) {
    held.after.judge(rules_, now_);
    store(key, held);
    note_consequences(key, held);
  }
  const std::uint64_t taken = entries_.size() + rejects_.size();
  const std::uint64_t raised = new_models_.empty() ? 0 : 1;
  const SqlRows counters = sql_.run(
      "UPDATE pillar SET position = position + $1, revision = revision + $2,"
      " documents = documents + $3, rejects = rejects + $4 RETURNING position, revision",
      taken, raised, added_documents_, rejects_.size());
  if (counters.empty()) {
    return true;  // The transaction has failed.
  }
  if (counters[0][1].number() != revision_ + raised) {
    return false;
  }
  std::uint64_t position = counters[0][0].number() - taken;
  for (const Reject& each : rejects_) {
    sql_.run("INSERT INTO rejects VALUES ($1, $2, $3, $4)", ++position, Blob{each.origin},
             Blob{each.cause}, Blob{each.record});
  }
  enqueue(position);
  count_models();
  for (const auto& [subset, count] : joined_) {
    sql_.run("UPDATE subsets SET members = members + $2 WHERE id = $1", subset, count);
  }
  return true;
}

/// One that no document has any more is forgotten, so that its name can take other dimensions.
void Change::count_models() {
  for (const auto& [name, dimensions] : new_models_) {
    sql_.run("INSERT INTO models VALUES ($1, $2, 0)", Blob{name}, dimensions);
    embedded_.try_emplace(name);
  }
  for (const auto& [name, more] : embedded_) {
    if ((more != 0 || new_models_.contains(name)) &&
        sql_.value(
                "UPDATE models SET documents = documents + $2 WHERE name = $1 RETURNING documents",
                Blob{name}, more)
                .number() == 0) {
      sql_.run("DELETE FROM models WHERE name = $1", Blob{name});
      sql_.run("UPDATE pillar SET revision = revision + 1");
    }
  }
}

void Change::enqueue(std::uint64_t position) {
  const std::uint64_t stamp = random_id();
  std::map<std::pair<std::uint64_t, std::uint32_t>, std::uint64_t> heads;
  std::map<std::uint64_t, std::pair<std::uint64_t, std::uint64_t>> growth;
  for (const auto& [destination, key, hash, bytes] : entries_) {
    const std::uint32_t lane = partition_of(key, std::max(lanes_[destination], 1U));
    heads[{destination, lane}] = ++position;
    growth[destination].first += 1;
    growth[destination].second += bytes;
    sql_.run("INSERT INTO queue VALUES ($1, $2, $3, $4, $5, $6, $7, now_ms())", destination, lane,
             position, stamp, Blob{key}, hash, bytes);
  }
  for (const auto& [lane, head] : heads) {
    sql_.run("UPDATE lanes SET head = $3 WHERE destination = $1 AND lane = $2", lane.first,
             lane.second, head);
  }
  for (const auto& [destination, more] : growth) {
    sql_.run(
        "UPDATE destinations SET queued = queued + $2, queued_bytes = queued_bytes + $3 WHERE id = "
        "$1",
        destination, more.first, more.second);
  }
}

}  // namespace cobble::pillar

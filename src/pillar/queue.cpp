#include "pillar/queue.hpp"

#include "base/errors.hpp"
#include "types/table_type.hpp"

#include <algorithm>

namespace cobble::pillar {

std::vector<Destination> read_destinations(Transaction& sql) {
  std::vector<Destination> destinations;
  for (const SqlRow& row :
       sql.run("SELECT id, table_name, feed, queued, queued_bytes FROM destinations"
               " WHERE queued > 0 OR id IN (SELECT destination FROM subsets) ORDER BY table_name, "
               "feed")) {
    Destination& each = destinations.emplace_back(Destination{
        row[0].number(), row[1].text(), row[2].text(), row[3].number(), row[4].number()});
    for (const SqlRow& lane :
         sql.run("SELECT head, trimmed, trimmed_stamp, (SELECT now_ms() - queued_at FROM queue"
                 " WHERE queue.destination = $1 AND queue.lane = lanes.lane AND position > trimmed"
                 " ORDER BY position LIMIT 1) FROM lanes WHERE destination = $1 ORDER BY lane",
                 each.id)) {
      each.lanes.push_back({lane[0].number(), {lane[1].number(), lane[2].number()}});
      each.age_ms = std::max<std::int64_t>(static_cast<std::int64_t>(each.age_ms),
                                           lane[3].number<std::int64_t>());
    }
  }
  return destinations;
}

bool continues_from(Transaction& sql, std::uint64_t destination, std::uint32_t lane,
                    Cursor cursor) {
  return !sql.value(
                 "SELECT 1 FROM lanes WHERE destination = $1 AND lane = $2 AND trimmed = $3"
                 " AND trimmed_stamp = $4 UNION ALL SELECT 1 FROM queue WHERE destination = $1"
                 " AND lane = $2 AND position = $3 AND stamp = $4",
                 destination, lane, cursor.position, cursor.stamp)
              .is_null();
}

Result<void> Shipment::add(Transaction& sql, const std::string& key, const Document& document,
                           std::uint64_t destination) {
  Parcel& parcel = parcels.emplace_back(Parcel{key, document.url});
  bytes += key.size();
  if (!document.published.contains(destination)) {
    return {};
  }
  Recipe recipe = document.published.at(destination);
  Result<std::string> page = read_page(sql, key, document, recipe, table.vector_type);
  if (const auto suits =
          page ? table_type(table).note_embeddings(*page, table.embeddings) : Result<void>();
      !suits) {
    page = fail(ErrorCode::invalid_value, "{}; or `cobble pillar rebuild` the table",
                suits.error().message);
  }
  // One page must not hold up all that follow it.
  if (!page && page.error().code == ErrorCode::invalid_value) {
    trouble.push_back(
        {0, "Lorry", page.error().within("published without vectors").message, document.url});
    recipe.embeddings.clear();
    page = read_page(sql, key, document, recipe, table.vector_type);
  }
  COBBLE_ASSIGN(parcel.page, std::move(page));
  bytes += parcel.page->size();
  return {};
}

Result<Cursor> read_lane(Transaction& sql, std::uint64_t destination, std::uint32_t lane,
                         Cursor cursor, std::uint64_t bytes, Shipment& shipment) {
  constexpr std::size_t most_entries = 4096;
  std::set<std::string> sent;
  for (const SqlRow& row :
       sql.run("SELECT " COBBLE_DOCUMENT_COLUMNS ", key, hash, position, stamp FROM queue"
               " JOIN documents USING (key) WHERE destination = $1 AND lane = $2 AND position > $3"
               " ORDER BY position LIMIT $4",
               destination, lane, cursor.position, most_entries)) {
    COBBLE_ASSIGN(const Document document, document_from(row));
    const auto recipe = document.published.find(destination);
    const std::uint64_t hash = recipe == document.published.end() ? 0 : recipe->second.hash;
    if (hash == row[5].number() && sent.insert(row[4].text()).second) {
      COBBLE_TRY(shipment.add(sql, row[4].text(), document, destination));
    }
    cursor = {row[6].number(), row[7].number()};
    if (shipment.bytes >= bytes) {
      break;
    }
  }
  return cursor;
}

Result<void> trim_queue(Sql& database, std::uint64_t destination,
                        const std::map<std::uint32_t, Cursor>& cursors) {
  return database.transact(Access::concurrent, [&](Transaction& sql) -> Result<void> {
    sql.run("UPDATE pillar SET position = position");  // The counts are changed under its lock.
    std::uint64_t count = 0;
    std::uint64_t bytes = 0;
    for (const auto& [lane, cursor] : cursors) {
      if (!continues_from(sql, destination, lane, cursor)) {
        continue;  // Another Lorry has gone further, or the queue was restored.
      }
      for (const SqlRow& row :
           sql.run("DELETE FROM queue WHERE destination = $1 AND lane = $2 AND position <= $3"
                   " RETURNING bytes",
                   destination, lane, cursor.position)) {
        count += 1;
        bytes += row[0].number();
      }
      sql.run(
          "UPDATE lanes SET trimmed = $3, trimmed_stamp = $4 WHERE destination = $1 AND lane = $2",
          destination, lane, cursor.position, cursor.stamp);
    }
    sql.run(
        "UPDATE destinations SET queued = queued - $2, queued_bytes = queued_bytes - $3 WHERE id = "
        "$1",
        destination, count, bytes);
    return {};
  });
}

}  // namespace cobble::pillar

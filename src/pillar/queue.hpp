// The queue, as Lorry reads it. An entry names a document, and the page is made when it is sent.
#pragma once

#include "pillar/rows.hpp"

namespace cobble::pillar {

/// The last entry of a lane that was delivered.
struct Cursor {
  std::uint64_t position = 0;
  std::uint64_t stamp = 0;

  bool operator==(const Cursor&) const = default;
};

struct Lane {
  std::uint64_t head = 0;
  Cursor trimmed{};
};

struct Destination {
  std::uint64_t id = 0;
  std::string table{};
  std::string feed{};
  std::uint64_t queued = 0;
  std::uint64_t queued_bytes = 0;
  std::uint64_t age_ms = 0;  ///< Of its oldest entry.
  std::vector<Lane> lanes{};

  [[nodiscard]] std::string label() const {
    return table.empty() ? "feed:" + feed : "table:" + table;
  }
};

/// Those that a subset feeds, or that still have entries.
std::vector<Destination> read_destinations(Transaction& sql);

/// Whether the queue still has all that follows the cursor, and is the one that the cursor was in.
bool continues_from(Transaction& sql, std::uint64_t destination, std::uint32_t lane, Cursor cursor);

struct Parcel {
  std::string key{};
  std::string url{};
  std::optional<std::string> page{};  ///< Nothing for a delete.
};

struct Shipment {
  TableOptions table{};  ///< What its pages must suit.
  std::vector<Parcel> parcels{};
  std::uint64_t bytes = 0;
  std::vector<Reject> trouble{};  ///< Pages that go without their vectors.

  Result<void> add(Transaction& sql, const std::string& key, const Document& document,
                   std::uint64_t destination);
};

/// Adds what follows the cursor, up to about `bytes`, and gives the new cursor. Of a key's entries
/// only one that is still true of its document counts: any other has a successor.
Result<Cursor> read_lane(Transaction& sql, std::uint64_t destination, std::uint32_t lane,
                         Cursor cursor, std::uint64_t bytes, Shipment& shipment);

/// Removes the entries up to these cursors, by lane.
Result<void> trim_queue(Sql& database, std::uint64_t destination,
                        const std::map<std::uint32_t, Cursor>& cursors);

}  // namespace cobble::pillar

#include "pillar/lorry.hpp"

#include <cobble/page.hpp>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "base/random.hpp"
#include "base/threads.hpp"
#include "catalog/races.hpp"
#include "log/pending_write.hpp"
#include "objects/folder.hpp"
#include "pillar/change.hpp"
#include "types/table_rules.hpp"
#include "types/table_type.hpp"

#include <algorithm>
#include <sstream>

namespace cobble::pillar {
namespace {

constexpr std::string_view row_prefix = "lorry/";
/// Present while the destination has to be published afresh.
const std::string rebuild_row = "lorry/rebuild";
/// The number of a feed's next file. It is taken before the queue is read, so that the file of a
/// Lorry that has stalled sorts before those that overtook it.
const std::string feed_file_row = "lorry/file";
/// Which Pillar feeds the destination.
const std::string source_row = "lorry/source";
/// Read in one transaction, which on SQLite keeps writers waiting.
constexpr std::uint64_t bytes_at_a_time = 4 * mebibyte;

std::string cursor_row(std::uint32_t lane) { return fmt::format("lorry/lane/{}", lane); }

std::string text_of(Cursor cursor) { return fmt::format("{} {}", cursor.position, cursor.stamp); }

std::string feed_lines(const Shipment& shipment) {
  std::string lines;
  for (const auto& [key, url, page] : shipment.parcels) {
    lines +=
        page ? fmt::format("{{\"key\":\"{}\",{}\n", key, PageView::open(*page)->to_json().substr(1))
             : fmt::format("{{\"key\":\"{}\",\"url\":{},\"deleted\":true}}\n", key,
                           json_string(url));
  }
  return lines;
}

/// Another Lorry has done it, or is at it.
bool is_race(const Error& error) { return error.code == ErrorCode::locked || is_lost_race(error); }

}  // namespace

struct Lorry::Route {
  const Destination& destination;
  std::string owner;  // Of the rows.
  StateRows rows;
  TableOptions table{.type = ValueType::pages};

  [[nodiscard]] std::optional<std::string> row(const std::string& name) const {
    const auto found = rows.find(name);
    return found == rows.end() ? std::nullopt : std::optional(found->second);
  }
  [[nodiscard]] Cursor cursor(std::uint32_t lane) const {
    Cursor cursor;
    std::istringstream(row(cursor_row(lane)).value_or("")) >> cursor.position >> cursor.stamp;
    return cursor;
  }
  void move(StateChange& change, std::uint32_t lane, Cursor to) const {
    change.expected[cursor_row(lane)] = row(cursor_row(lane));
    change.changed[cursor_row(lane)] = text_of(to);
  }
};

/// The sole right to some work, among this process's threads and a cluster's processes.
class Lorry::Claim {
 public:
  explicit Claim(Lorry& lorry) : lorry_(lorry), duty_(std::in_place, lorry.host_.leases()) {}
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim() {
    renewing_.stop();
    duty_.reset();
    const std::lock_guard lock(lorry_.mutex_);
    lorry_.claimed_.erase(name_);
  }

  Result<void> take(const Destination& destination) {
    const std::string name = "publishing " + destination.label();
    if (const std::lock_guard lock(lorry_.mutex_); !lorry_.claimed_.insert(name).second) {
      return fail(ErrorCode::locked, "{} is already being rebuilt", destination.label());
    }
    name_ = name;
    COBBLE_TRY(duty_->take(name));
    if (Leases* const leases = lorry_.host_.leases()) {
      renewing_.start(
          "cobble-lease",
          [leases] {
            std::ignore = leases->renew();
            return lease_time / 4;
          },
          lease_time / 4);
    }
    return {};
  }

 private:
  Lorry& lorry_;
  std::string name_;
  std::optional<Duty> duty_;
  Ticker renewing_;
};

Result<TableOptions> Lorry::ensure_table(const std::string& table) {
  Result<TableOptions> options = host_.table_options(table);
  if (!options && options.error().code == ErrorCode::table_not_found) {
    const Result<void> made =
        host_.create_table(table, {.type = ValueType::pages, .hash_keys = true});
    COBBLE_TRY(made || made.error().code == ErrorCode::table_exists ? Result<void>() : made);
    options = host_.table_options(table);
  }
  COBBLE_TRY(options);
  COBBLE_TRY(check_requirements(table, *options, {.type = ValueType::pages}));
  return options;
}

Result<bool> Lorry::step(const DeliveryOptions& options, DeliveryReport& report) {
  COBBLE_TRY(host_.check_reachable());
  COBBLE_ASSIGN(const auto destinations,
                database_.compute<std::vector<Destination>>(Access::read, read_destinations));
  bool more = false;
  std::optional<Error> failure;
  for (const Destination& destination : destinations) {
    const Result<bool> served = serve(destination, options, report);
    if (!served && is_race(served.error())) {
      std::this_thread::sleep_for(std::chrono::milliseconds(random_id() % 50));
      more = true;
    } else if (!served) {
      failure = served.error().within(destination.label());  // The others go on.
    } else {
      more = more || *served;
    }
  }
  return failure && !more ? Result<bool>(*failure) : more;
}

Result<Lorry::Route> Lorry::route_to(const Destination& destination) {
  Route route{destination, destination.table.empty() ? destination.label() : destination.table, {}};
  if (!destination.table.empty()) {
    COBBLE_ASSIGN(route.table, ensure_table(destination.table));
  }
  COBBLE_ASSIGN(route.rows, host_.truth().catalog.state(route.owner, row_prefix));
  return route;
}

/// Returns whether it did anything.
Result<bool> Lorry::serve(const Destination& destination, const DeliveryOptions& options,
                          DeliveryReport& report) {
  const bool due =
      destination.queued > 0 && (options.drain || destination.age_ms >= options.batch_age_ms ||
                                 destination.queued_bytes >= options.batch_bytes);
  const bool is_feed = destination.table.empty();
  Claim claim(*this);
  // A feed's files are in order only if one Lorry at a time writes them.
  COBBLE_TRY(is_feed && due ? claim.take(destination) : Result<void>());
  COBBLE_ASSIGN(Route route, route_to(destination));
  if (route.row(source_row) != std::to_string(destination.id)) {
    // An empty Pillar, such as one opened without its --state, must not empty the destination.
    if (route.row(source_row)) {
      return fail(ErrorCode::conflict,
                  "it was fed by another Pillar; check --state, or have `cobble pillar rebuild {}` "
                  "replace all that it holds",
                  destination.table + destination.feed);
    }
    COBBLE_TRY(adopt(route));
  }
  COBBLE_ASSIGN(const bool mended, mend(route));
  if (mended) {
    return true;
  }
  if (route.row(rebuild_row)) {
    const Result<void> claimed = is_feed && due ? Result<void>() : claim.take(destination);
    if (claimed) {
      COBBLE_TRY(republish(route, options.stop, report));
      return true;
    }
    COBBLE_TRY(due ? Result<void>() : claimed);
  }
  COBBLE_TRY(due ? send_batch(route, options.batch_bytes, report) : Result<void>());
  return due;
}

Result<void> Lorry::adopt(const Route& route) {
  COBBLE_TRY(host_.truth().catalog.change_state(
      route.owner, {.expected = {{source_row, route.row(source_row)}},
                    .changed = {{source_row, std::to_string(route.destination.id)}}}));
  return {};
}

/// Brings cursors and lanes into agreement where they differ, and returns whether any did.
Result<bool> Lorry::mend(Route& route) {
  const Destination& destination = route.destination;
  std::map<std::uint32_t, Cursor> untrimmed;
  StateChange reset;
  COBBLE_TRY(database_.transact(Access::read, [&](Transaction& sql) -> Result<void> {
    for (std::uint32_t lane = 0; lane < destination.lanes.size(); ++lane) {
      const Cursor cursor = route.cursor(lane);
      if (cursor == destination.lanes[lane].trimmed) {
        continue;
      }
      if (continues_from(sql, destination.id, lane, cursor)) {
        untrimmed[lane] = cursor;
      } else {
        route.move(reset, lane, destination.lanes[lane].trimmed);
      }
    }
    return {};
  }));
  if (!reset.changed.empty()) {
    // If another Lorry has merely gone on, this fails. Otherwise a database was restored.
    reset.changed[rebuild_row] = random_name();
    COBBLE_TRY(host_.truth().catalog.change_state(route.owner, reset));
  }
  COBBLE_TRY(untrimmed.empty() ? Result<void>() : trim_queue(database_, destination.id, untrimmed));
  return !reset.changed.empty() || !untrimmed.empty();
}

Result<void> Lorry::send_batch(Route& route, std::uint64_t bytes, DeliveryReport& report) {
  const Destination& destination = route.destination;
  COBBLE_TRY(destination.table.empty() ? append_to_feed(route, "", {}) : Result<void>());
  Shipment shipment;
  StateChange change;
  std::map<std::uint32_t, Cursor> reached;
  // Whole lanes make large files, and a random start keeps Lorries out of each other's way.
  const std::uint64_t start = random_id();
  for (std::size_t turn = 0; turn < destination.lanes.size() && shipment.bytes < bytes; ++turn) {
    const auto lane = static_cast<std::uint32_t>((start + turn) % destination.lanes.size());
    for (Cursor cursor = route.cursor(lane);
         cursor.position < destination.lanes[lane].head && shipment.bytes < bytes;) {
      Shipment piece;
      COBBLE_ASSIGN(
          cursor, database_.compute<Cursor>(Access::read, [&](Transaction& sql) -> Result<Cursor> {
            piece = {route.table};
            COBBLE_ASSIGN(const Cursor next, read_lane(sql, destination.id, lane, cursor,
                                                       std::min(bytes, bytes_at_a_time), piece));
            if (next == cursor || !continues_from(sql, destination.id, lane, cursor)) {
              return lost_race("the queue changed");
            }
            return next;
          }));
      std::ranges::move(piece.parcels, std::back_inserter(shipment.parcels));
      std::ranges::move(piece.trouble, std::back_inserter(shipment.trouble));
      shipment.bytes += piece.bytes;
      route.move(change, lane, reached[lane] = cursor);
      COBBLE_TRY(host_.pause());
    }
  }
  COBBLE_TRY(destination.table.empty() ? append_to_feed(route, feed_lines(shipment), change)
                                       : commit_to_table(route, shipment, change));
  report.batches += 1;
  COBBLE_TRY(account_for(shipment, report));
  return trim_queue(database_, destination.id, reached);
}

Result<void> Lorry::commit_to_table(const Route& route, const Shipment& shipment,
                                    const StateChange& cursors) {
  const std::string& table = route.destination.table;
  COBBLE_ASSIGN(UploadPlan plan, host_.truth().catalog.plan_write(
                                     {.table = table,
                                      .requirements = {.type = ValueType::pages,
                                                       .hash_keys = true,
                                                       .vector_type = route.table.vector_type}}));
  plan.options.embeddings.clear();
  PendingWrite write(host_.truth(), table, std::move(plan));
  for (const auto& [key, url, page] : shipment.parcels) {
    TableOptions& options = write.plan().options;
    COBBLE_TRY(page ? table_type(options).note_embeddings(*page, options.embeddings)
                    : Result<void>());
    COBBLE_TRY(write.add(key, page));
    COBBLE_TRY(host_.pause());
  }
  COBBLE_TRY(write.commit(cursors));
  return host_.show_write(table, write.files());
}

Result<void> Lorry::append_to_feed(Route& route, std::string_view lines, StateChange change) {
  std::int64_t number = 0;
  std::istringstream(route.row(feed_file_row).value_or("")) >> number;
  if (!lines.empty()) {
    COBBLE_ASSIGN(const auto folder,
                  open_folder(route.destination.feed, host_.truth().scratch.files));
    if (folder->location() != route.destination.feed) {
      return fail(ErrorCode::forbidden, "a link now leads it to {}", quote(folder->location()));
    }
    COBBLE_TRY(folder->put_string(fmt::format("{:015}-{:.8}.jsonl", number, random_name()), lines));
  }
  // By the clock where that is later, so that names still rise after a restore of the catalog.
  Catalog& catalog = host_.truth().catalog;
  const std::string next =
      std::to_string(std::max(number + 1, catalog.clock().now().time_since_epoch().count()));
  change.expected[feed_file_row] = route.row(feed_file_row);
  change.changed[feed_file_row] = next;
  COBBLE_TRY(catalog.change_state(route.owner, change));
  route.rows[feed_file_row] = next;
  return {};
}

Result<void> Lorry::account_for(const Shipment& shipment, DeliveryReport& report) {
  for (const Parcel& parcel : shipment.parcels) {
    (parcel.page ? report.puts : report.deletes) += 1;
  }
  if (!shipment.trouble.empty()) {
    COBBLE_TRY(
        Change::run(database_, host_.truth().catalog.clock(), [&](Change& change) -> Result<void> {
          for (const Reject& each : shipment.trouble) {
            change.reject(each.origin, each.cause, each.record);
          }
          return {};
        }));
  }
  return {};
}

Result<void> Lorry::each_shipment(const Route& route, const std::stop_token& stop,
                                  DeliveryReport& report,
                                  const std::function<Result<void>(const Shipment&)>& take) {
  constexpr std::size_t documents_at_a_time = 256;
  for (std::string after;;) {
    Shipment shipment;
    COBBLE_ASSIGN(
        after,
        database_.compute<std::string>(Access::read, [&](Transaction& sql) -> Result<std::string> {
          shipment = {{.type = ValueType::pages, .vector_type = route.table.vector_type}};
          std::string last;
          COBBLE_ASSIGN(const Documents documents, read_documents(sql, after, documents_at_a_time));
          for (const auto& [key, document] : documents) {
            if (shipment.bytes < bytes_at_a_time) {
              last = key;
              COBBLE_TRY(document.published.contains(route.destination.id)
                             ? shipment.add(sql, key, document, route.destination.id)
                             : Result<void>());
            }
          }
          return last;
        }));
    if (after.empty()) {
      return {};
    }
    COBBLE_TRY(stop.stop_requested() ? fail(ErrorCode::cancelled, "the rebuild was stopped")
                                     : host_.pause());
    COBBLE_TRY(take(shipment));
    COBBLE_TRY(account_for(shipment, report));
  }
}

// The new version logs every write from its beginning, and places those after its import. So an
// update is in the scan, or in that log, or still in the queue.
Result<void> Lorry::refill_table(const Route& route, const std::stop_token& stop,
                                 DeliveryReport& report) {
  COBBLE_ASSIGN(const UploadPlan plan,
                host_.begin_upload({.table = route.destination.table, .replace = true}));
  std::uint64_t files = 0;
  const auto fill = [&]() -> Result<void> {
    Publisher publisher(host_.truth().scratch, plan, [&](const ScratchPath& file) {
      return host_.stage_file(plan.id, files++, file.path());
    });
    RecordBlock block(plan);
    // A replace refuses to be empty, and no page has this key.
    COBBLE_TRY(block.add(std::string(32, '0'), std::nullopt));
    COBBLE_TRY(each_shipment(route, stop, report, [&](const Shipment& shipment) -> Result<void> {
      for (const Parcel& parcel : shipment.parcels) {
        COBBLE_TRY(block.add(parcel.key, parcel.page));
      }
      return publisher.append(block);
    }));
    COBBLE_TRY(publisher.append(block));
    COBBLE_TRY(publisher.finish());
    COBBLE_TRY(host_.commit_upload(plan.id, files));
    return {};
  };
  Result<void> outcome = fill();
  std::ignore = outcome ? outcome : host_.abort_upload(plan.id);  // Failing that, it expires.
  return outcome;
}

Result<void> Lorry::republish(Route& route, const std::stop_token& stop, DeliveryReport& report) {
  // Another Lorry may have finished it just before this one got the claim.
  Catalog& catalog = host_.truth().catalog;
  COBBLE_TRY(
      catalog.change_state(route.owner, {.expected = {{rebuild_row, route.row(rebuild_row)}}}));
  if (route.destination.table.empty()) {
    COBBLE_TRY(append_to_feed(route, "", {}));
    COBBLE_TRY(append_to_feed(route, "{\"reset\":true}\n", {}));
    COBBLE_TRY(each_shipment(route, stop, report, [&](const Shipment& shipment) {
      return append_to_feed(route, feed_lines(shipment), {});
    }));
  } else {
    COBBLE_TRY(refill_table(route, stop, report));
  }
  report.rebuilds += 1;
  COBBLE_TRY(catalog.change_state(route.owner, {.expected = {{rebuild_row, route.row(rebuild_row)}},
                                                .changed = {{rebuild_row, std::nullopt}}}));
  return {};
}

Result<DeliveryReport> Lorry::rebuild(std::string_view table) {
  COBBLE_TRY(host_.check_reachable());
  COBBLE_ASSIGN(const auto destinations,
                database_.compute<std::vector<Destination>>(Access::read, read_destinations));
  const auto found = std::ranges::find(
      destinations, table, [](const Destination& each) { return each.table + each.feed; });
  if (found == destinations.end()) {
    return fail(ErrorCode::table_not_found, "no subset feeds a table {}", quote(table));
  }
  Claim claim(*this);
  COBBLE_TRY(claim.take(*found));
  COBBLE_ASSIGN(Route route, route_to(*found));
  if (route.row(source_row) != std::to_string(found->id)) {
    COBBLE_TRY(mend(route));
    COBBLE_TRY(adopt(route));
    COBBLE_ASSIGN(route.rows, host_.truth().catalog.state(route.owner, row_prefix));
  }
  DeliveryReport report;
  COBBLE_TRY(republish(route, {}, report));
  return report;
}

}  // namespace cobble::pillar

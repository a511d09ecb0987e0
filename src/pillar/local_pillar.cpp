#include "pillar/local_pillar.hpp"

#include <cobble/keys.hpp>

#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "base/random.hpp"
#include "formats/record_sink.hpp"
#include "objects/folder.hpp"
#include "types/pages/elements.hpp"
#include "types/table_rules.hpp"

#include <ranges>

namespace cobble {

using namespace pillar;

namespace {

constexpr std::size_t documents_at_a_time = 256;
constexpr std::size_t most_pauses = 128;

Result<void> move_input(Transaction& sql, const Intake& intake) {
  if (intake.input.empty()) {
    return {};
  }
  const SqlValue held = sql.value(
      "INSERT INTO inputs VALUES ($1, '') ON CONFLICT (name) DO UPDATE SET position = "
      "inputs.position"
      " RETURNING position",
      Blob{intake.input});
  if (held.text() != intake.from) {
    return fail(ErrorCode::conflict, "another process is working on {}", quote(intake.input));
  }
  sql.run("UPDATE inputs SET position = $2 WHERE name = $1", Blob{intake.input}, intake.to);
  return {};
}

Result<void> check_subset(const Subset& subset) {
  COBBLE_TRY(check_name(subset.name, "subset"));
  COBBLE_TRY(Rule::parse(subset.where));
  if (subset.table.empty() == subset.feed.empty()) {
    return fail(ErrorCode::invalid_argument,
                "a subset goes to a table or to a feed: give one of them");
  }
  for (const std::string& name : subset.embeddings) {
    COBBLE_TRY(pages::check_embedding_name(name));
  }
  return subset.table.empty() ? Result<void>() : check_table_name(subset.table);
}

std::uint64_t destination_id(Transaction& sql, const Subset& subset, std::uint32_t lanes) {
  const SqlValue known = sql.value(
      "SELECT id FROM destinations WHERE table_name = $1 AND feed = $2", subset.table, subset.feed);
  if (!known.is_null()) {
    return known.number();
  }
  const std::uint64_t id = random_id();
  sql.run("INSERT INTO destinations VALUES ($1, $2, $3, $4, 0, 0)", id, subset.table, subset.feed,
          lanes);
  for (std::uint32_t lane = 0; lane < lanes; ++lane) {
    sql.run("INSERT INTO lanes VALUES ($1, $2, 0, 0, 0)", id, lane);
  }
  return id;
}

}  // namespace

bool LocalPillar::exists() {
  if (const std::lock_guard lock(mutex_); sql_) {
    return true;
  }
  return source_.exists();
}

Result<Sql*> LocalPillar::database() {
  const std::lock_guard lock(mutex_);
  if (!sql_) {
    COBBLE_ASSIGN(auto opened, source_.open());
    COBBLE_TRY(set_up(*opened, source_.dialect));
    sql_ = std::move(opened);
    lorry_.emplace(host_, *sql_);
  }
  return sql_.get();
}

Result<std::uint64_t> LocalPillar::change(const Change::Body& body) {
  COBBLE_ASSIGN(Sql* const sql, database());
  return Change::run(*sql, host_.truth().catalog.clock(), body);
}

template <typename T>
Result<T> LocalPillar::query(const std::function<Result<T>(Transaction&)>& body) {
  COBBLE_ASSIGN(Sql* const sql, database());
  return sql->compute<T>(Access::read, body);
}

PillarService::Commit LocalPillar::prepare(Intake intake) {
  auto updates = std::make_shared<std::vector<Result<Update>>>();
  for (const Intake::Item& item : intake.items) {
    updates->push_back(item.fault.empty() ? parse_update(item.json, intake.bases)
                                          : Error{ErrorCode::invalid_json, item.fault});
    std::ignore = host_.pause();
  }
  return [this, intake = std::move(intake), updates] { return apply(intake, *updates); };
}

Result<LoadReport> LocalPillar::apply(const Intake& intake,
                                      std::span<const Result<Update>> updates) {
  std::vector<std::string> keys;
  for (const Result<Update>& update : updates) {
    keys.push_back(update ? page_key(update->url) : "");
  }
  auto distinct = std::ranges::to<std::set>(keys);
  distinct.erase("");
  LoadReport report;
  COBBLE_ASSIGN(
      const std::uint64_t queued, change([&](Change& change) -> Result<void> {
        report = {};
        COBBLE_TRY(move_input(change.sql(), intake));
        COBBLE_TRY(change.lock(distinct));
        for (std::size_t index = 0; index < updates.size(); ++index) {
          // The transaction holds its locks meanwhile, so it pauses a bounded number of times.
          COBBLE_TRY(index % ((updates.size() / most_pauses) + 1) == 0 ? host_.pause()
                                                                       : Result<void>());
          const Intake::Item& item = intake.items[index];
          const Result<void> merged =
              updates[index] ? change.merge(keys[index], *updates[index]) : updates[index].error();
          report.documents += merged ? 1 : 0;
          if (!merged) {
            change.reject(item.origin, merged.error().message, item.json);
            if (++report.rejected <= max_examples) {
              report.rejected_examples.push_back(merged.error().within(item.origin).message);
            }
          }
        }
        return {};
      }));
  report.queued = queued;
  return report;
}

Result<std::string> LocalPillar::position(std::string_view input) {
  return query<std::string>([&](Transaction& sql) {
    return sql.value("SELECT position FROM inputs WHERE name = $1", Blob{input}).text();
  });
}

Result<ScanReply> LocalPillar::scan(const ScanRequest& request) {
  COBBLE_TRY(host_.pause());

  return query<ScanReply>([&](Transaction& sql) -> Result<ScanReply> {
    ScanReply reply;
    COBBLE_ASSIGN(
        const Documents documents,
        read_documents(sql, request.after, std::clamp(request.limit, 1U, 10'000U), request.end));
    for (const auto& [key, document] : documents) {
      if (reply.lines.size() >= ScanReply::most_bytes) {
        break;
      }
      reply.last_key = key;
      if (document.fetched_at && !document.blocked) {
        COBBLE_ASSIGN(const std::string line, read_json(sql, key, document, Detail::for_backfill));
        reply.lines.append(line) += '\n';
      }
    }
    return reply;
  });
}

Result<std::string> LocalPillar::get(std::string_view url) {
  const std::string key = page_key(url);
  return query<std::string>([&](Transaction& sql) -> Result<std::string> {
    COBBLE_ASSIGN(const auto document, read_document(sql, key));
    return document ? read_json(sql, key, *document, Detail::whole)
                    : fail(ErrorCode::key_not_found, "Pillar has no document {}", quote(url));
  });
}

Result<void> LocalPillar::set_blocked(std::string_view url, bool blocked) {
  COBBLE_TRY(check_url(url));
  const std::string key = page_key(url);
  COBBLE_TRY(change([&](Change& change) -> Result<void> {
    COBBLE_TRY(change.lock({key}));
    Document& document = change.document(key);
    document.url = blocked ? url : document.url;
    document.blocked = blocked;
    return {};
  }));
  return {};
}

Result<void> LocalPillar::change_subsets(const Sql::Body& body) {
  COBBLE_ASSIGN(Sql* const database, this->database());
  COBBLE_TRY(database->transact(Access::concurrent, [&](Transaction& sql) {
    // A writer that is under way with the old rules notices this, and begins again.
    sql.run("UPDATE pillar SET revision = revision + 1, rescan_after = $1", Blob{});
    return body(sql);
  }));
  for (bool more = true; more;) {
    COBBLE_ASSIGN(more, rescan());
  }
  return {};
}

Result<void> LocalPillar::set_subset(const Subset& wanted) {
  COBBLE_TRY(check_subset(wanted));
  COBBLE_TRY(database());
  Subset subset = wanted;
  std::uint32_t lanes = 1;
  if (subset.table.empty()) {
    COBBLE_ASSIGN(const auto folder, open_folder(subset.feed, host_.truth().scratch.files));
    subset.feed = folder->location();
    // A feed that cannot be written would only pile up a queue.
    COBBLE_TRY(folder->put_string("_probe", ""));
    COBBLE_TRY(folder->remove("_probe"));
  } else {
    COBBLE_ASSIGN(const TableOptions table, lorry_->ensure_table(subset.table));
    lanes = table.partitions;
  }
  std::string embeddings;
  for (const std::string& name : subset.embeddings) {
    put_sized(embeddings, name);
  }
  return change_subsets([&](Transaction& sql) -> Result<void> {
    sql.run(
        "INSERT INTO subsets VALUES ($1, $2, $3, $4, $5, $6, 0) ON CONFLICT (name) DO UPDATE SET"
        " rule = excluded.rule, destination = excluded.destination, chunks = excluded.chunks,"
        " embeddings = excluded.embeddings",
        subset.name, random_id(), subset.where, destination_id(sql, subset, lanes),
        Blob{subset.chunks}, Blob{embeddings});
    return {};
  });
}

Result<void> LocalPillar::drop_subset(std::string_view name) {
  COBBLE_TRY(check_name(name, "subset"));
  return change_subsets([&](Transaction& sql) -> Result<void> {
    if (sql.value("DELETE FROM subsets WHERE name = $1 RETURNING id", name).is_null()) {
      return fail(ErrorCode::not_found, "there is no subset {}", quote(name));
    }
    return {};
  });
}

Result<bool> LocalPillar::rescan() {
  const auto position = [](Transaction& sql) {
    return sql.value("SELECT rescan_after FROM pillar");
  };
  COBBLE_ASSIGN(const SqlValue pending, query<SqlValue>(position));
  if (pending.is_null()) {
    return false;
  }
  COBBLE_TRY(host_.pause());
  COBBLE_TRY(change([&](Change& change) -> Result<void> {
    const SqlValue after = position(change.sql());
    COBBLE_ASSIGN(const Documents documents,
                  after.is_null()
                      ? Documents()
                      : read_documents(change.sql(), after.text(), documents_at_a_time));
    std::set<std::string> affected;  // Locking a row writes it.
    for (const auto& [key, document] : documents) {
      Document judged = document;
      if (judged.judge(change.rules(), change.now()); judged != document) {
        affected.insert(key);
      }
    }
    COBBLE_TRY(change.lock(affected));
    change.sql().run("UPDATE pillar SET rescan_after = $2 WHERE rescan_after = $1",
                     Blob{after.text()},
                     documents.empty() ? SqlValue() : SqlValue(Blob{documents.back().first}));
    return {};
  }));
  return true;
}

Result<bool> LocalPillar::sweep() {
  const std::int64_t now = host_.truth().catalog.clock().now().time_since_epoch().count();
  COBBLE_ASSIGN(const auto due, query<std::vector<std::string>>([&](Transaction& sql) {
                  return sql.texts(
                      "SELECT key FROM documents WHERE review_at <= $1 ORDER BY review_at LIMIT $2",
                      now, documents_at_a_time);
                }));
  if (!due.empty()) {
    COBBLE_TRY(change([&](Change& change) { return change.lock({due.begin(), due.end()}); }));
  }
  return due.size() == documents_at_a_time;
}

Result<DeliveryReport> LocalPillar::rebuild(std::string_view table) {
  COBBLE_TRY(database());
  return lorry_->rebuild(table);
}

Result<void> LocalPillar::deliver_all(const DeliveryOptions& options, DeliveryReport& report) {
  COBBLE_TRY(database());
  for (bool more = true; more;) {
    if (options.stop.stop_requested()) {
      return fail(ErrorCode::cancelled, "the delivery was stopped");
    }
    COBBLE_ASSIGN(const bool rescanning, rescan());
    COBBLE_ASSIGN(const bool ageing, sweep());
    COBBLE_ASSIGN(const bool due, lorry_->step(options, report));
    more = rescanning || ageing || due;
  }
  if (options.drain) {
    COBBLE_ASSIGN(const auto destinations, query<std::vector<Destination>>(read_destinations));
    for (const Destination& destination : destinations) {
      COBBLE_TRY(destination.table.empty() ? Result<void>()
                                           : host_.await_readers(destination.table));
    }
  }
  return {};
}

Result<DeliveryReport> LocalPillar::deliver(const DeliveryOptions& options) {
  if (options.batch_bytes == 0 || options.batch_bytes > gibibyte) {
    return fail(ErrorCode::invalid_argument, "a batch has 1 to {} bytes", gibibyte);
  }
  DeliveryReport report;
  const Result<void> outcome =
      options.drain || exists() ? deliver_all(options, report) : Result<void>();
  const std::lock_guard lock(mutex_);
  problem_ = outcome ? "" : outcome.error().message;
  COBBLE_TRY(outcome);
  return report;
}

Result<std::vector<Reject>> LocalPillar::rejects(std::uint64_t after) {
  return query<std::vector<Reject>>([&](Transaction& sql) {
    std::vector<Reject> found;
    for (const SqlRow& row : sql.run("SELECT number, origin, cause, record FROM rejects WHERE "
                                     "number > $1 ORDER BY number LIMIT 64",
                                     after)) {
      found.push_back({row[0].number(), row[1].text(), row[2].text(), row[3].text()});
    }
    return found;
  });
}

Result<void> LocalPillar::clear_rejects() {
  COBBLE_ASSIGN(Sql* const database, this->database());
  return database->transact(Access::concurrent, [](Transaction& sql) -> Result<void> {
    sql.run("UPDATE pillar SET rejects = 0");
    sql.run("DELETE FROM rejects");
    return {};
  });
}

Result<PillarStatus> LocalPillar::status() {
  COBBLE_ASSIGN(
      PillarStatus status, query<PillarStatus>([](Transaction& sql) -> Result<PillarStatus> {
        PillarStatus found;
        for (const SqlRow& row : sql.run("SELECT documents, rejects, rescan_after FROM pillar")) {
          found = {row[0].number(), row[1].number(), !row[2].is_null()};
        }
        COBBLE_ASSIGN(const auto rules, read_subsets(sql));
        for (const SubsetRule& each : rules) {
          found.subsets.push_back(each.subset);
        }
        for (const Destination& destination : read_destinations(sql)) {
          found.queues.push_back({destination.label(), destination.queued, destination.age_ms});
        }
        return found;
      }));
  const std::lock_guard lock(mutex_);
  status.problem = problem_;
  return status;
}

void LocalPillar::describe(Status& whole) {
  if (!exists()) {
    return;
  }
  const Result<PillarStatus> own = status();
  if (const std::string& problem = own ? own->problem : own.error().message; !problem.empty()) {
    whole.problems.push_back("Pillar: " + problem);
  }
  if (!own) {
    return;
  }
  QueueStatus queues;
  std::uint64_t members = 0;
  for (const QueueStatus& queue : own->queues) {
    queues = {"", queues.depth + queue.depth, std::max(queues.age_ms, queue.age_ms)};
  }
  for (const Subset& subset : own->subsets) {
    members += subset.members;
  }
  constexpr auto gauge = Metric::Kind::gauge;
  whole.metrics.insert(
      whole.metrics.end(),
      {{"cobble_pillar_documents", "Documents that are not deleted.", gauge, own->documents},
       {"cobble_pillar_members", "Members of all subsets.", gauge, members},
       {"cobble_pillar_rejects", "Records that were set aside.", gauge, own->rejects},
       {"cobble_pillar_queue_depth", "Puts and deletes that await Lorry.", gauge, queues.depth},
       {"cobble_pillar_queue_age_milliseconds", "How long the oldest has waited.", gauge,
        queues.age_ms}});
}

}  // namespace cobble

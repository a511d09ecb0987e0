// Pillar and Lorry, with documents of 50 KB.
#include "cases.hpp"
#include "cluster_rig.hpp"
#include "failure.hpp"
#include "postgres_peer.hpp"
#include "servers.hpp"

#include <cobble/keys.hpp>
#include <cobble/pillar.hpp>
#include <cobble/store.hpp>

#include <endian.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sqlite3.h>

#include <filesystem>
#include <fstream>
#include <future>

namespace cobble::bench {
namespace {

/// As in Pillar.
constexpr std::size_t transaction_bytes = 16 * mebibyte;
constexpr std::uint64_t document_bytes = 50'000;

std::string url_of(std::uint64_t number) { return fmt::format("https://example.org/{}", number); }

/// Six passages: half of it is their text, and half their vectors of 384 numbers.
std::string document(std::uint64_t number) {
  std::uint64_t noise = number << 20U;
  std::vector<std::string> chunks(6);
  std::vector<std::string> vectors(6);
  for (std::size_t index = 0; index < chunks.size(); ++index) {
    while (chunks[index].size() < 4200) {
      chunks[index] += fmt::format("{:x} ", scramble(++noise) >> 36U);
    }
    for (int dimension = 0; dimension < 384; ++dimension) {
      vectors[index] +=
          fmt::format("{}{}0.0{:07}", dimension > 0 ? "," : "", dimension % 2 == 0 ? "-" : "",
                      below(10'000'000, scramble(++noise)));
    }
  }
  return fmt::format(
      R"({{"url":"{}","fetched_at":"2027-01-01T00:00:00Z","metadata":{{"rank":0.9}},"chunks":{{"v1":["{}"]}},)"
      R"("embeddings":{{"e5":{{"chunks":"v1","vectors":[[{}]]}}}}}})",
      url_of(number), fmt::join(chunks, R"(",")"), fmt::join(vectors, "],["));
}

std::string write_documents(const Contest& contest, std::uint64_t count) {
  std::string path = contest.scratch() / fmt::format("documents{}.jsonl", count);
  const Descriptor file = Descriptor::create(path);
  for (std::uint64_t number = 0; number < count; ++number) {
    file.write(document(number) + '\n');
  }
  file.sync();
  return path;
}

Sample timed_over(const std::string& file, const std::function<void()>& work) {
  const Clock::time_point start = Clock::now();
  work();
  return {.seconds = seconds_since(start), .bytes = std::filesystem::file_size(file)};
}

void insert_into_sqlite(const std::string& database, const std::string& file) {
  sqlite3* opened = nullptr;
  sqlite3_open(database.c_str(), &opened);
  const std::unique_ptr<sqlite3, decltype(&sqlite3_close)> db(opened, sqlite3_close);
  const auto check = [&](int status) {
    if (status != SQLITE_OK && status != SQLITE_DONE) {
      throw Failure(sqlite3_errmsg(db.get()));
    }
  };
  const auto run = [&](const char* statements) {
    check(sqlite3_exec(db.get(), statements, nullptr, nullptr, nullptr));
  };
  run("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE plain (body BLOB); "
      "BEGIN");
  sqlite3_stmt* prepared = nullptr;
  check(sqlite3_prepare_v2(db.get(), "INSERT INTO plain VALUES (?)", -1, &prepared, nullptr));
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> insert(prepared,
                                                                          sqlite3_finalize);
  std::ifstream lines(file);
  std::size_t bytes = 0;
  for (std::string line; std::getline(lines, line);) {
    sqlite3_bind_blob64(prepared, 1, line.data(), line.size(), SQLITE_STATIC);
    check(sqlite3_step(prepared));
    sqlite3_reset(prepared);
    bytes += line.size();
    if (bytes >= transaction_bytes) {
      run("COMMIT; BEGIN");
      bytes = 0;
    }
  }
  run("COMMIT");
}

/// By binary COPY, uncompressed.
void insert_into_postgres(PostgresPeer& peer, const std::string& file) {
  using namespace std::string_literals;
  peer.run("CREATE TABLE plain (body BYTEA); ALTER TABLE plain ALTER body SET STORAGE EXTERNAL");
  for (std::ifstream lines(file); lines.peek() != EOF;) {
    std::string row;
    std::string line;
    std::size_t bytes = 0;
    peer.copy("COPY plain FROM STDIN (FORMAT binary)", [&]() -> std::string_view {
      if (bytes >= transaction_bytes || !std::getline(lines, line)) {
        return {};
      }
      row = bytes == 0 ? "PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0\0\1"s : "\0\1"s;
      const std::uint32_t size = htobe32(static_cast<std::uint32_t>(line.size()));
      bytes += line.size();
      return row.append(reinterpret_cast<const char*>(&size), sizeof size).append(line);
    });
  }
}

/// `state` is empty for SQLite.
void load_and_deliver(Contest& contest, const std::string& name, const std::string& state,
                      const std::string& file, const std::function<Sample()>& plain) {
  Outcome loads{"Load, " + name};
  Outcome deliveries{"Lorry, " + name};
  Outcome inserts{"Plain table, " + name};
  for (unsigned round = 0; round < contest.options().rounds; ++round) {
    inserts.rounds.push_back(plain());
    const Scratch scratch(contest.scratch() / "");
    const Store store = Store::open({.data = scratch / "store", .pillar_state = state}).value();
    const Pillar pillar = store.pillar();
    pillar.set_subset({.name = "all", .where = "metadata.rank >= 0.5", .table = "pages"}).value();
    std::uint64_t loaded = 0;
    loads.rounds.push_back(
        timed_over(file, [&] { loaded = pillar.load({{file}}).value().documents; }));
    deliveries.rounds.push_back(timed_over(file, [&] { pillar.deliver().value(); }));
    if (loaded == 0 || store.table("pages").value().info().value().keys != loaded) {
      throw Failure("the table lacks some of the documents");
    }
  }
  print_outcomes({inserts, loads, deliveries});
  const auto speed = [](const Outcome& outcome) { return outcome.median().bytes_a_second(); };
  contest.record(
      judge_ratio("Load / a plain table, " + name, speed(loads) / speed(inserts), {.must = 0.5}));
  contest.record(
      judge_ratio("Lorry / load, " + name, speed(deliveries) / speed(loads), {.must = 1}));
}

void ten_times_the_documents(Contest& contest, std::uint64_t count) {
  const auto measure = [&](std::uint64_t documents) {
    const Scratch scratch(contest.scratch() / "");
    const std::string file = write_documents(contest, documents);
    const std::string& cobble = contest.options().cobble;
    const std::string data = "--data=" + scratch / "store";
    Process({cobble, "pillar", "subset", "set", "all", "--where=true", "--to=pages", data},
            scratch / "log")
        .finish();
    const Clock::time_point start = Clock::now();
    Process load({cobble, "pillar", "load", file, data}, scratch / "log");
    load.finish();
    const double each = seconds_since(start) / static_cast<double>(documents);
    print_line(fmt::format("{} documents: {:.0f} us each, in {} MiB", documents, each * 1e6,
                           load.peak_resident_bytes() / mebibyte));
    std::filesystem::remove(file);
    return std::pair(each, static_cast<double>(load.peak_resident_bytes()));
  };
  const auto few = measure(count);
  const auto many = measure(10 * count);
  contest.record(
      judge_ceiling("Time for each, ten times the documents / once", many.first / few.first, 1.25));
  contest.record(
      judge_ceiling("Memory, ten times the documents / once", many.second / few.second, 1.25));
}

}  // namespace

void pillar_load(Contest& contest) {
  const std::uint64_t count = contest.options().data_bytes / 4 / document_bytes;
  const std::string file = write_documents(contest, count);
  load_and_deliver(contest, "SQLite", "", file, [&] {
    const Scratch scratch(contest.scratch() / "");
    return timed_over(file, [&] { insert_into_sqlite(scratch / "plain.sqlite", file); });
  });
  if (const auto postgres = PostgresServer::start(contest)) {
    PostgresPeer peer(postgres->url());
    load_and_deliver(contest, "PostgreSQL", postgres->url(), file, [&] {
      const char* const clear =
          "DROP SCHEMA IF EXISTS cobble_pillar CASCADE; DROP TABLE IF EXISTS plain; CHECKPOINT";
      peer.run(clear);
      Sample sample = timed_over(file, [&] { insert_into_postgres(peer, file); });
      peer.run(clear);
      return sample;
    });
  }
  ten_times_the_documents(contest, count / 2);
}

void pillar_serving(Contest& contest) {
  const Options& options = contest.options();
  const Workload workload = Workload::uniform(
      Dataset::holding(options.data_bytes / 16, options.value_bytes), options.batch_keys);
  CobbleServer server(contest, gibibyte);
  server.import(workload.dataset());
  const Endpoint endpoint = server.endpoint(Protocol::http_binary);
  const Client client = Client::connect({.url = endpoint.address}).value();
  const Pillar pillar = client.pillar();
  pillar.set_subset({.name = "all", .where = "true", .table = "pages"}).value();
  const std::uint64_t count = options.data_bytes / 8 / document_bytes;
  pillar.load({{write_documents(contest, count)}}).value();
  pillar.deliver().value();

  double slowest = 0;
  const Table pages = client.table("pages").value();
  for (std::uint64_t number = count; number < count + options.rounds; ++number) {
    const std::string json = document(number);
    const Clock::time_point start = Clock::now();
    pillar.put(std::array<std::string_view, 1>{json}).value();
    server.process().wait_until(
        [&] { return pages.batch_get({page_key(url_of(number))}).value()[0].has_value(); });
    slowest = std::max(slowest, seconds_since(start));
  }
  contest.record(
      judge_ceiling("Seconds from a document's load until it is readable, at worst", slowest, 2));

  const Pin pin(contest.client_core());
  NetworkLoad reads(endpoint, workload,
                    {.connections = 16, .rate = options.traffic.rate.value_or(500)},
                    server.process().id());
  const double seconds = options.seconds.value_or(0.5);
  reads.run({.sweep = true});
  Outcome idle{.name = "Reads, idle"};
  Outcome busy{.name = "Reads, during a backfill"};
  for (unsigned round = 0; round < options.rounds; ++round) {
    idle.rounds.push_back(reads.run({.seconds = 6 * seconds, .first_draw = scramble(round)}));
    // It changes every page. The command stands for another machine, so it gives way to the reader.
    auto backfill = std::async(std::launch::async, [&] {
      Process({"chrt", "--idle", "0", options.cobble, "pillar", "backfill", "--url",
               endpoint.address, "--exec", fmt::format(R"(sed 's/"v1":\["/&{} /')", round)},
              contest.scratch() / "backfill.log")
          .finish();
      pillar.deliver().value();
    });
    Sample& all = busy.rounds.emplace_back(reads.run({.seconds = seconds}));
    while (backfill.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
      all += reads.run({.seconds = seconds, .first_draw = scramble(all.batches)});
    }
    backfill.get();
  }
  print_outcomes({idle, busy});
  const auto p99 = [](const Outcome& outcome) {
    return outcome.total().latency.microseconds_at(99).value();
  };
  contest.record(
      judge_ceiling("p99 of reads, during a backfill / idle", p99(busy) / p99(idle), 1.5));
}

}  // namespace cobble::bench

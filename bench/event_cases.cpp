// Events tables: beside PostgreSQL, in a wide ID, and with that ID hot in a cluster.
#include "cases.hpp"
#include "cluster_rig.hpp"
#include "failure.hpp"
#include "postgres_peer.hpp"
#include "servers.hpp"

#include <cobble/events.hpp>
#include <cobble/store.hpp>

#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace cobble::bench {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t page_events = 100;
/// About what an event takes in a run.
constexpr std::uint64_t event_bytes = 150;
constexpr EventTime first_day{std::chrono::days(20'000)};

/// The events of one ID, evenly apart from `first_day` on. Each follows from its number.
struct Series {
  std::string id;
  std::uint64_t events;
  std::chrono::microseconds span;

  [[nodiscard]] EventTime time_of(std::uint64_t number) const {
    return first_day + ((span / events) * number);
  }
  /// Where a whole page can end.
  [[nodiscard]] std::uint64_t some_depth(std::uint64_t draw) const {
    return page_events + below(events - page_events, scramble(draw));
  }
};

std::string time_text(EventTime time) {
  const auto second = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{:%FT%T}.{:06}Z", fmt::gmtime(second.time_since_epoch().count()),
                     (time - second).count());
}

/// In the order of time, as a log has them. Of `count` files, each has a stretch.
std::vector<std::string> write_events(const Scratch& scratch, const std::vector<Series>& all,
                                      unsigned count) {
  constexpr std::uint64_t turns = 4096;
  std::vector<std::string> paths;
  std::vector<std::uint64_t> written(all.size());
  Descriptor file;
  for (std::uint64_t turn = 0; turn < turns; ++turn) {
    std::string rows;
    if (turn % (turns / count) == 0) {
      file = Descriptor::create(
          paths.emplace_back(scratch / fmt::format("events{}.csv", paths.size())));
      rows = "id,time,event_id,kind,page,agent\n";
    }
    for (std::size_t index = 0; index < all.size(); ++index) {
      for (std::uint64_t& number = written[index]; number < all[index].events * (turn + 1) / turns;
           ++number) {
        const std::uint64_t noise = scramble(number ^ (index << 40U));
        rows +=
            fmt::format("{},{},e{},{},https://example.org/{:016x}/{:016x},agent {:016x} {:016x}\n",
                        all[index].id, time_text(all[index].time_of(number)), number,
                        noise % 4 == 0 ? "click" : "view", noise, scramble(noise),
                        scramble(noise + 1), scramble(noise + 2));
      }
    }
    file.write(rows);
  }
  return paths;
}

void expect_events(std::string_view newest, std::uint64_t count, std::uint64_t end,
                   std::uint64_t wanted) {
  if (count != wanted || newest != fmt::format("e{}", end - 1)) {
    throw Failure(
        fmt::format("wrong reply: {} events from {}, before number {}", count, newest, end));
  }
}

/// `read` gives the number of events that it has read.
Run repeated(const Cores& cores, std::function<std::uint64_t(std::uint64_t draw)> read) {
  return [cores, read = std::move(read)](const Round& round) {
    const Pin pin(cores);
    Sample sample;
    const Clock::time_point start = Clock::now();
    do {
      const Clock::time_point began = Clock::now();
      sample.bytes += event_bytes * read(round.first_draw + sample.batches++);
      sample.latency.add(Clock::now() - began);
      throw_if_interrupted();
    } while ((sample.seconds = seconds_since(start)) < round.seconds);
    return sample;
  };
}

std::uint64_t read_a_page(const Events& events, const Series& series, std::uint64_t draw) {
  const std::uint64_t end = series.some_depth(draw);
  const EventPage page =
      events.read({.id = series.id, .end = series.time_of(end)}, {.page_size = page_events})
          .value();
  expect_events(page.events.at(0).event_id, page.events.size(), end, page_events);
  return page_events;
}

std::uint64_t read_all(const Events& events, const Series& series) {
  std::uint64_t count = 0;
  std::string newest;
  Paging paging{.page_size = 4000};
  do {
    EventPage page = events.read({.id = series.id}, paging).value();
    newest = count == 0 ? page.events.at(0).event_id : newest;
    count += page.events.size();
    paging.page_token = std::move(page.next_page_token);
  } while (!paging.page_token.empty());
  expect_events(newest, count, series.events, series.events);
  return count;
}

Events load_events(const Database& database, const std::string& name,
                   const std::vector<std::string>& files) {
  const Table table = database.table(name).value();
  table.import({.sources = files, .type = ValueType::events}).value();
  table.events().set_split_mode(SplitMode::off).value();
  return table.events();
}

/// As a reader who pages through it brings about.
void split(const Events& events, const Series& series) {
  events.set_split_mode(SplitMode::on, std::min(16 * mebibyte, series.events * event_bytes / 4))
      .value();
  read_all(events, series);
  events.tune().value();
  if (const auto splits = events.splits().value().splits;
      splits.empty() || splits.front().state != "COMPLETED") {
    throw Failure("the wide ID was not split");
  }
}

/// Two COPYs at once, and the index afterwards, which is the fastest way.
void load_postgres(const PostgresServer& server, const std::vector<std::string>& files) {
  PostgresPeer control(server.url());
  control.run(
      "CREATE TABLE events (id TEXT COLLATE \"C\", time TIMESTAMPTZ, event_id TEXT, kind TEXT, "
      "page TEXT, agent TEXT)");
  run_threads(static_cast<unsigned>(files.size()), [&](unsigned index) {
    std::ifstream file(files[index]);
    std::string piece(mebibyte, '\0');
    PostgresPeer(server.url()).copy("COPY events FROM STDIN (FORMAT csv, HEADER)", [&] {
      return std::string_view(piece.data(), file.read(piece.data(), std::ssize(piece)).gcount());
    });
  });
  control.run("CREATE INDEX by_id ON events (id, time DESC)");
}

std::uint64_t read_from_postgres(PostgresPeer& peer, const Series& series, std::uint64_t end,
                                 std::uint64_t count) {
  const std::string time = time_text(series.time_of(end));
  const std::string limit = std::to_string(count);
  const auto rows =
      peer.execute("page", std::array{series.id.c_str(), time.c_str(), limit.c_str()});
  expect_events(PQntuples(rows.get()) > 0 ? PQgetvalue(rows.get(), 0, 1) : "",
                PQntuples(rows.get()), end, count);
  return count;
}

}  // namespace

void events_beside_postgres(Contest& contest) {
  const auto postgres = PostgresServer::start(contest);
  if (!postgres) {
    return;
  }
  // The nth ID has 1/n of the first one's events, over a month.
  const std::uint64_t widest = contest.options().data_bytes / 4 / event_bytes / 8;
  std::vector<Series> all;
  for (std::uint64_t rank = 1; rank <= 1000 && widest / rank > 2 * std::uint64_t{page_events};
       ++rank) {
    all.push_back({fmt::format("profile:{}", rank), widest / rank, 30 * 24h});
  }
  const auto files = write_events(contest.scratch(), all, 2);
  const std::uint64_t bytes =
      std::filesystem::file_size(files[0]) + std::filesystem::file_size(files[1]);
  print_line(
      fmt::format("{} IDs, the widest with {} events; {} bytes of CSV", all.size(), widest, bytes));
  const CobbleServer server(contest, gibibyte);
  const Client client = server.connect_client();
  PostgresPeer peer(postgres->url());
  const auto timed_load = [bytes](const auto& clear, const auto& load) {
    return [=](const Round&) {
      clear();
      const Clock::time_point start = Clock::now();
      load();
      return Sample{.seconds = seconds_since(start), .bytes = bytes};
    };
  };
  contest.enter("Cobble, load", timed_load([&] { std::ignore = client.drop_table("events"); },
                                           [&] { load_events(client, "events", files); }));
  contest.enter("PostgreSQL, load",
                timed_load([&] { peer.run("DROP TABLE IF EXISTS events; CHECKPOINT"); },
                           [&] { load_postgres(*postgres, files); }));
  contest.measure();
  contest.compare("Cobble, load", "PostgreSQL", {.must = 2});

  // Untimed, and to its advantage: each ID's rows together, and nothing left to do in the
  // background.
  for (const char* const statement :
       {"CLUSTER events USING by_id", "VACUUM FREEZE ANALYZE events", "CHECKPOINT",
        "SET plan_cache_mode = force_generic_plan; SET enable_sort = off"}) {
    peer.run(statement);
  }
  peer.run(
      "PREPARE page AS SELECT time, event_id, kind, page, agent FROM events WHERE id = $1 AND "
      "time < $2 ORDER BY time DESC LIMIT $3");

  cpu_set_t core{};
  CPU_SET(contest.server_core().front(), &core);
  sched_setaffinity(peer.process(), sizeof core, &core);
  const Events events = client.table("events").value().events();
  std::ranges::for_each(all, [&](const Series& series) { read_all(events, series); });
  const auto some = [&](std::uint64_t draw) -> const Series& {
    return all[below(all.size(), scramble(~draw))];
  };
  const Cores caller = contest.client_core();
  contest.enter("Cobble, page", repeated(caller, [&](std::uint64_t draw) {
                  return read_a_page(events, some(draw), draw);
                }));
  contest.enter("PostgreSQL, page", repeated(caller, [&](std::uint64_t draw) {
                  return read_from_postgres(peer, some(draw), some(draw).some_depth(draw),
                                            page_events);
                }));
  contest.enter("Cobble, dense page", repeated(caller, [&](std::uint64_t draw) {
                  return read_a_page(events, all[0], draw);
                }));
  contest.enter("PostgreSQL, dense page", repeated(caller, [&](std::uint64_t draw) {
                  return read_from_postgres(peer, all[0], all[0].some_depth(draw), page_events);
                }));
  contest.enter("Cobble, scan",
                repeated(caller, [&](std::uint64_t) { return read_all(events, all[0]); }));
  contest.enter("PostgreSQL, scan", repeated(caller, [&](std::uint64_t) {
                  return read_from_postgres(peer, all[0], widest, widest);
                }));
  contest.measure();
  contest.compare("Cobble, page", "PostgreSQL, page", {.must = 2});
  contest.compare("Cobble, dense page", "PostgreSQL, dense page", {.must = 2});
  contest.compare("Cobble, scan", "PostgreSQL, scan", {.must = 2});
}

void wide_id(Contest& contest) {
  const Series wide{"wide", contest.options().data_bytes / 2 / event_bytes, 23h};
  const Series narrow{"narrow", 1'000'000 / event_bytes, 23h};
  const auto files = write_events(contest.scratch(), {wide, narrow}, 1);
  const Pin pin(contest.all_cores());
  const Store store =
      Store::open({.data = contest.scratch() / "store", .cache_bytes = 2 * gibibyte}).value();
  const Events whole = load_events(store, "whole", files);
  const Events parted = load_events(store, "split", files);
  split(parted, wide);
  read_all(whole, wide);
  read_all(parted, wide);
  const auto enter = [&](const char* name, const auto& read) {
    contest.enter(name, repeated(contest.server_core(), read));
  };
  enter("Page, 1 MB ID", [&](std::uint64_t draw) { return read_a_page(whole, narrow, draw); });
  enter("Beside a split, 1 MB ID",
        [&](std::uint64_t draw) { return read_a_page(parted, narrow, draw); });
  enter("Wide page", [&](std::uint64_t draw) { return read_a_page(whole, wide, draw); });
  enter("Split page", [&](std::uint64_t draw) { return read_a_page(parted, wide, draw); });
  contest.measure(8);
  contest.compare_latency(50, "Wide page", "Page, 1 MB ID", {.must = 0.67});
  contest.compare_latency(50, "Split page", "Page, 1 MB ID", {.must = 0.67});
  enter("Wide scan", [&](std::uint64_t) { return read_all(whole, wide); });
  enter("Split scan", [&](std::uint64_t) { return read_all(parted, wide); });
  contest.measure();
  contest.compare("Split scan", "Wide scan", {});

  constexpr std::uint64_t small_cache = 32 * mebibyte;
  CobbleServer server(contest, small_cache);
  read_all(load_events(server.connect_client(), "whole", files), wide);
  contest.record(judge_memory("A server with a 32 MiB cache, reading all of it",
                              server.process().peak_resident_bytes(),
                              small_cache + (256 * mebibyte)));
}

void hot_id(Contest& contest) {
  const auto postgres = PostgresServer::start(contest);
  if (!postgres) {
    return;
  }
  const ClusterRig rig(contest, *postgres, 6, ClusterRig::Relays::none);
  const Series wide{"wide", contest.options().data_bytes / 16 / event_bytes, 23h};
  load_events(rig.client(), "hot", write_events(contest.scratch(), {wide}, 1));
  const std::array routers{rig.router_in_process("a"), rig.router_in_process("b"),
                           rig.router_in_process("c")};
  std::vector<Client> nodes;
  nodes.reserve(rig.nodes.size());
  for (const ClusterRig::Node& node : rig.nodes) {
    nodes.push_back(rig.client({.url = node.address, .route = false}));
  }
  const auto busiest_share = [&] {
    rig.settle();
    std::vector<std::uint64_t> served(nodes.size());
    const auto count = [&] {
      for (std::size_t index = 0; index < nodes.size(); ++index) {
        served[index] = metric(nodes[index], "cobble_served_bytes_total") - served[index];
      }
    };
    count();
    run_threads(12, [&](unsigned reader) {
      const Events events = routers.at(reader % routers.size()).table("hot").value().events();
      for (std::uint64_t draw = 0; draw < std::uint64_t{100} * contest.options().rounds; ++draw) {
        read_a_page(events, wide, (draw << 8U) + reader);
      }
    });
    count();
    print_line(fmt::format("Bytes served by each node: {}; {} pages from children, {} fallbacks",
                           fmt::join(served, " "),
                           metric(routers[1], "cobble_event_split_reads_total"),
                           metric(routers[1], "cobble_event_fallbacks_total")));
    return static_cast<double>(std::ranges::max(served));
  };
  const double before = busiest_share();
  split(routers.front().table("hot").value().events(), wide);
  contest.record(judge_ceiling("Bytes of the busiest node, after the split / before",
                               busiest_share() / before, 0.6));
}

}  // namespace cobble::bench

// Durable writes of new keys, one batch at a time.
#include "cases.hpp"
#include "connection.hpp"
#include "failure.hpp"
#include "servers.hpp"

#include <cobble/client.hpp>

#include <unistd.h>

#include <thread>

namespace cobble::bench {
namespace {

struct Write {
  Batch keys{};
  std::vector<std::string> words{"MSET"};  ///< Then each key, and its value.
};

struct Writer {
  /// Not timed. It gives the write itself, which is.
  std::function<std::function<void()>(const Write&)> prepare{};
  /// After each round, with its last write.
  std::function<void(const Write&)> conclude = [](const Write&) {};
};

Run timed_writes(const Contest& contest, const Dataset& dataset, Writer writer) {
  return [&contest, &dataset, writer = std::move(writer),
          record = std::uint64_t{0}](const Round& round) mutable {
    const Pin pin(contest.client_core());
    Sample sample;
    Write write;
    for (; sample.seconds < round.seconds; ++sample.batches) {
      write = {};
      for (auto left = contest.options().batch_keys.pick(scramble(record)); left > 0; --left) {
        const Key& key = write.keys.emplace_back(record++);
        write.words.emplace_back(key.text());
        sample.bytes += write.words.emplace_back(dataset.value(key)).size();
      }
      const auto perform = writer.prepare(write);
      const Clock::time_point began = Clock::now();
      perform();
      sample.latency.add(Clock::now() - began);
      sample.seconds += seconds_since(began);
    }
    writer.conclude(write);
    return sample;
  };
}

/// So that its compactions do not run into another's turn.
void await_rest(Process& server) {
  server.wait_until([&] {
    const Usage before = usage_of(server.id());
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    return (usage_of(server.id()) - before).cpu_seconds < 0.005;
  });
}

Writer cobble_writer(CobbleServer& server, const Dataset& dataset) {
  const Endpoint endpoint = server.endpoint(Protocol::http_binary);
  const Table table = Client::connect({.url = endpoint.address})
                          .value()
                          .create_table(endpoint.table, {.type = ValueType::bytes})
                          .value();
  return {.prepare =
              [table](const Write& write) {
                std::vector<Record> records;
                for (std::size_t at = 1; at < write.words.size(); at += 2) {
                  records.push_back({write.words[at], write.words[at + 1]});
                }
                return [table, records] { table.write(records).value(); };
              },
          .conclude =
              [table, &server, &dataset](const Write& write) {
                for (const Key& key : write.keys) {
                  dataset.check(key, table.batch_get({key.text()}).value()[0], Check::every_byte);
                }
                await_rest(server.process());
              }};
}

/// It syncs its log before each reply, and never rewrites it.
Writer valkey_writer(const PeerServer& server, const Dataset& dataset) {
  const auto connection = std::make_shared<Connection>(server.endpoint);
  connection->call({"CONFIG", "SET", "appendfsync", "always", "appendonly", "yes",
                    "auto-aof-rewrite-percentage", "0"});
  server.process->wait_until([&] {
    const std::string state = connection->call({"INFO", "persistence"});
    return text_after(state, "aof_rewrite_in_progress:") == "0" &&
           text_after(state, "aof_rewrite_scheduled:") == "0";
  });
  return {.prepare =
              [connection](const Write& write) {
                return [connection, &write] { connection->call(write.words); };
              },
          .conclude =
              [connection, &dataset](const Write& write) {
                for (const Key& key : write.keys) {
                  dataset.check(key, connection->call({"GET", std::string(key.text())}),
                                Check::every_byte);
                }
              }};
}

Writer appender(const Descriptor& file) {
  return {.prepare = [&file](const Write& write) {
    return [&file, bytes = redis_command(write.words)] {
      file.write(bytes);
      must(fdatasync(file.number()), "fdatasync");
    };
  }};
}

}  // namespace

void durable_writes(Contest& contest) {
  const Options& options = contest.options();
  const Dataset dataset(options.value_bytes, 1);
  print_line(options.batch_keys.text() + " new keys a batch, with values of " +
             options.value_bytes.text() + " B");
  CobbleServer server(contest, 64 * mebibyte);
  contest.enter("Cobble", timed_writes(contest, dataset, cobble_writer(server, dataset)));
  constexpr std::uint64_t unlimited = 0;
  const auto peers = start_peers(contest, {Peer::valkey}, dataset, unlimited);
  for (const PeerServer& peer : peers) {
    contest.enter(peer.name, timed_writes(contest, dataset, valkey_writer(peer, dataset)));
  }
  const Descriptor file = Descriptor::create(contest.scratch() / "appended");
  contest.enter("Synced append", timed_writes(contest, dataset, appender(file)));
  contest.measure();
  contest.compare_latency(50, "Cobble", "Valkey", {});
  contest.compare_latency(50, "Cobble", "Synced append", {});
}

}  // namespace cobble::bench

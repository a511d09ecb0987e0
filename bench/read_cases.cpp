// The cases that read: in process and over the network, from memory and from disk.
#include "cases.hpp"
#include "fill.hpp"
#include "fio.hpp"
#include "rocksdb_peer.hpp"
#include "servers.hpp"

#include <cobble/store.hpp>

namespace cobble::bench {
namespace {

constexpr const char* cobble_binary = "Cobble, binary";
constexpr const char* cobble_json = "Cobble, JSON";
constexpr const char* cobble_redis = "Cobble, Redis protocol";

void describe(const Workload& workload, std::uint64_t memory_bytes) {
  print_line(workload.description() + "; " + std::to_string(memory_bytes / mebibyte) +
             " MiB of cache each");
}

std::string with_threads(const std::string& name, unsigned threads) {
  return name + ", " + std::to_string(threads) + (threads == 1 ? " thread" : " threads");
}

std::string rocksdb_name() { return "RocksDB " + rocksdb_version(); }

Store open_cobble(const Contest& contest, const Dataset& dataset, std::uint64_t cache_bytes) {
  const StoreOptions options{.data = contest.scratch() / "cobble", .cache_bytes = cache_bytes};
  fill_table(Store::open(options).value().table().value(), dataset, contest.scratch() / "");
  const Pin pin(contest.server_core());  // Its own threads get no core that RocksDB lacks.
  return Store::open(options).value();
}

ReadBatch reader_of(const Store& store) {
  return [table = store.table().value(), views = ReplyValues()](
             std::span<const std::string_view> keys, const Inspect& inspect) mutable {
    const Values values = table.batch_get(keys).value();
    views.resize(values.size());
    for (std::size_t index = 0; index < values.size(); ++index) {
      views[index] = values[index];
    }
    inspect(views);
  };
}

/// Cobble and some peers, each with the whole dataset in memory.
class CachedServers {
 public:
  CachedServers(Contest& contest, const Workload& workload, const std::vector<Peer>& peers)
      : contest_(contest), workload_(workload), cobble_(contest, ample_memory(workload.dataset())) {
    const Dataset& dataset = workload.dataset();
    describe(workload, ample_memory(dataset));
    cobble_.import(dataset);
    peers_ = start_peers(contest, peers, dataset, ample_memory(dataset));
    fill_cache(cobble(Protocol::http_binary, {}));
    for (const PeerServer& server : peers_) {
      fill_cache(peer(server, {}));
    }
  }

  Run cobble(Protocol protocol, Traffic traffic) {
    return contest_.network(cobble_.endpoint(protocol), cobble_.process().id(), workload_, traffic);
  }

  /// Enters Cobble's binary and Redis protocols, and the peers.
  void enter(Traffic traffic) {
    contest_.enter(cobble_binary, cobble(Protocol::http_binary, traffic));
    contest_.enter(cobble_redis, cobble(Protocol::redis, traffic));
    for (const PeerServer& server : peers_) {
      contest_.enter(server.name, peer(server, traffic));
    }
  }

 private:
  Run peer(const PeerServer& server, Traffic traffic) {
    return contest_.network(server.endpoint, server.process->id(), workload_, traffic);
  }

  Contest& contest_;
  const Workload& workload_;
  CobbleServer cobble_;
  std::vector<PeerServer> peers_;
};

Traffic closed_loop(const Contest& contest, unsigned times_the_connections = 1) {
  return {.connections = times_the_connections * contest.options().traffic.connections};
}

}  // namespace

void in_process_cached(Contest& contest) {
  const Workload workload = contest.options().workload();
  const Dataset& dataset = workload.dataset();
  const std::uint64_t memory = ample_memory(dataset);
  describe(workload, memory);
  const auto enter = [&](const std::string& name, const ReadBatch& read) {
    const Run run = contest.local(read, workload, 1);
    fill_cache(run);
    contest.enter(name, run);
  };
  const std::string blocks = rocksdb_name() + ", block cache";
  enter("Cobble", reader_of(open_cobble(contest, dataset, memory)));
  enter(blocks, open_rocksdb(contest.scratch() / "rocksdb", dataset, RocksDbCache::blocks, memory));
  enter(rocksdb_name() + ", row cache",
        open_rocksdb(contest.scratch() / "rocksdb-rows", dataset, RocksDbCache::rows, memory));
  contest.measure();
  // A batch is so quick that throughput would also measure the making of its keys.
  contest.compare_latency(50, "Cobble", "RocksDB", {.must = 8, .aim = 20});
  contest.compare_latency(50, "Cobble", blocks, {});
}

void in_process_from_disk(Contest& contest) {
  const Workload workload = contest.options().workload();
  const Dataset& dataset = workload.dataset();
  // Its hits, 3%, add less than the padding that counts among fio's bytes.
  const std::uint64_t memory = dataset.total_bytes() / 32;
  describe(workload, memory);
  const Store store = open_cobble(contest, dataset, memory);
  const ReadBatch rocksdb =
      open_rocksdb(contest.scratch() / "rocksdb", dataset, RocksDbCache::blocks, memory);
  const bool has_fio = is_installed(contest.options().fio);
  FioJob job{.file = contest.scratch() / "fio-data",
             .engine = store.status().value().io == "uring" ? "io_uring" : "libaio",
             .read_bytes = dataset.mean_value_bytes()};
  if (has_fio) {
    write_dataset(dataset, job.file);
  } else {
    print_line("Skipped fio: '" + contest.options().fio + "' is missing.");
  }

  constexpr std::array thread_counts{1U, 4U};
  const auto depth = [&](unsigned threads) { return threads * workload.batch_keys().most; };
  const auto fio_name = [&](unsigned threads) {
    return "fio, " + std::to_string(depth(threads)) + " reads deep";
  };
  for (const unsigned threads : thread_counts) {
    contest.enter(with_threads("Cobble", threads),
                  contest.local(reader_of(store), workload, threads));
    contest.enter(with_threads(rocksdb_name(), threads), contest.local(rocksdb, workload, threads));
    if (has_fio) {
      job.depth = depth(threads);
      contest.enter(fio_name(threads), fio_reads(contest, job));
    }
  }
  contest.measure();
  for (const unsigned threads : thread_counts) {
    const std::string cobble = with_threads("Cobble", threads);
    contest.compare(cobble, with_threads(rocksdb_name(), threads),
                    threads == 1 ? Goal{.must = 3} : Goal{});
    contest.compare(cobble, fio_name(threads), {.aim = 0.8});
  }
}

void network_cached(Contest& contest) {
  const Workload workload = contest.options().workload();
  CachedServers servers(contest, workload, {Peer::valkey, Peer::redis, Peer::kvrocks});
  contest.enter(cobble_json, servers.cobble(Protocol::http_json, closed_loop(contest)));
  servers.enter(closed_loop(contest));
  // In a virtual machine, the cost of copying between two cores can double from second to second.
  contest.measure(7);
  for (const char* cobble : {cobble_binary, cobble_redis}) {
    contest.compare(cobble, "Kvrocks", {.must = 3.5});
    contest.compare(cobble, "Valkey", {.must = 0.95, .aim = 1});
    contest.compare(cobble, "Redis", {});
  }
  contest.compare(cobble_json, cobble_binary, {.must = 0.8, .aim = 1});
}

void network_from_disk(Contest& contest) {
  const Workload workload = contest.options().workload();
  const Dataset& dataset = workload.dataset();
  const std::uint64_t memory = dataset.total_bytes() / 8;
  describe(workload, memory);
  CobbleServer server(contest, memory);
  server.import(dataset);
  const ReadBatch rocksdb =
      open_rocksdb(contest.scratch() / "rocksdb", dataset, RocksDbCache::blocks, memory);
  contest.enter(cobble_binary,
                contest.network(server.endpoint(Protocol::http_binary), server.process().id(),
                                workload, closed_loop(contest, 2)));
  for (const unsigned threads : {1U, 4U, 16U, 64U}) {
    contest.enter(with_threads(rocksdb_name(), threads), contest.local(rocksdb, workload, threads));
  }
  contest.measure();
  contest.compare(cobble_binary, "RocksDB", {.must = 2, .aim = 3});
}

void network_small_values(Contest& contest) {
  Options options = contest.options();
  options.value_bytes = {100, 100};
  options.data_bytes /= 40;
  const Workload workload = options.workload();
  CachedServers servers(contest, workload, {Peer::valkey, Peer::redis, Peer::kvrocks});
  // With fewer connections, the fastest servers would wait for the client.
  servers.enter(closed_loop(contest, 4));
  contest.measure();
  for (const char* cobble : {cobble_binary, cobble_redis}) {
    contest.compare(cobble, "Kvrocks", {.must = 4});
    contest.compare(cobble, "Redis", {.aim = 1});
    contest.compare(cobble, "Valkey", {});
  }
}

void network_open_loop(Contest& contest) {
  const Options& options = contest.options();
  const Dataset dataset = Dataset::holding(options.data_bytes / 4, {100, 100 * kibibyte});
  const Workload workload = Workload::zipf(dataset, {10, 20}, options.zipf.value_or(0.99));
  CachedServers servers(contest, workload, {Peer::valkey, Peer::redis});
  Traffic traffic = closed_loop(contest);
  traffic.rate = options.traffic.rate.value_or(1500);
  servers.enter(traffic);
  contest.measure();
  contest.compare_latency(99, cobble_binary, "Valkey", {});
  contest.compare_latency(99, cobble_binary, "Redis", {});
}

void overload(Contest& contest) {
  Options options = contest.options();
  options.data_bytes /= 4;
  const Workload workload = options.workload();
  CobbleServer server(contest, options.data_bytes / 2);
  server.import(workload.dataset());
  const Endpoint endpoint = server.endpoint(Protocol::http_binary);
  std::uint64_t shed = 0;
  Dialogue dialogue = batch_reads(endpoint, workload.dataset());
  dialogue.hear = [&shed, hear = dialogue.hear](std::string_view received, const Batch& batch,
                                                Check check) {
    if (!received.starts_with("HTTP/1.1 503") || !received.ends_with("}\n")) {
      return hear(received, batch, check);
    }
    shed += 1;
    return std::optional<std::uint64_t>(0);
  };
  const Pin pin(contest.client_core());
  const auto outcome = [&](const char* name, Traffic traffic) {
    NetworkLoad load(endpoint, workload, traffic, server.process().id(), dialogue);
    Outcome rounds{name};
    for (unsigned round = 0; round < options.rounds; ++round) {
      rounds.rounds.push_back(
          load.run({.seconds = options.seconds.value_or(1), .first_draw = scramble(round)}));
    }
    return rounds;
  };
  outcome("Warming up", closed_loop(contest, 2));  // A cold peak would flatter the ratios.
  const Outcome peak = outcome("At its peak", closed_loop(contest, 2));
  const double capacity = static_cast<double>(peak.median().batches) / peak.median().seconds;
  const Outcome flooded =
      outcome("Offered ten times that",
              {.connections = 64 * options.traffic.connections, .rate = 10 * capacity});
  const Outcome later = outcome("Afterwards", closed_loop(contest, 2));
  print_outcomes({peak, flooded, later});
  print_line(std::to_string(shed) + " batches were shed; the server peaked at " +
             std::to_string(server.process().peak_resident_bytes() / mebibyte) + " MiB");
  for (const Outcome& each : {flooded, later}) {
    contest.record(judge_ratio("Bytes served: " + each.name + " / peak",
                               each.median().bytes_a_second() / peak.median().bytes_a_second(),
                               {.must = 0.8}));
  }
}

void resident_memory(Contest& contest) {
  Options options = contest.options();
  const std::uint64_t cache_bytes = options.data_bytes / 4;
  const std::uint64_t limit = cache_bytes + 256 * mebibyte;
  options.data_bytes = 10 * cache_bytes;
  const Workload workload = options.workload();
  describe(workload, cache_bytes);
  CobbleServer server(contest, cache_bytes);
  contest.record(judge_memory("cobble import", server.import(workload.dataset()), limit));
  const Run run = contest.network(server.endpoint(Protocol::http_binary), server.process().id(),
                                  workload, closed_loop(contest, 4));
  fill_cache(run);
  contest.enter(cobble_binary, run);
  contest.measure();
  contest.record(judge_memory("cobble serve, importing and then serving",
                              server.process().peak_resident_bytes(), limit));
}

}  // namespace cobble::bench

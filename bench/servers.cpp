#include "servers.hpp"

#include "connection.hpp"
#include "fill.hpp"

namespace cobble::bench {
namespace {

using Command = std::vector<std::string>;

struct PeerProgram {
  std::string name;
  std::string path;
  std::string before_version;  // In the output of --version.
};

PeerProgram program_of(Peer peer, const Options& options) {
  switch (peer) {
    case Peer::valkey: return {"Valkey", options.valkey, "Valkey server v="};
    case Peer::redis: return {"Redis", options.redis, "Redis server v="};
    default: return {"Kvrocks", options.kvrocks, "kvrocks version "};
  }
}

/// Empty if the program is missing or is another: Valkey also installs itself as redis-server.
std::string version_of(const PeerProgram& program, const Scratch& scratch) {
  if (!is_installed(program.path)) {
    return {};
  }
  const std::string output = Process({program.path, "--version"}, scratch / "version").finish();
  const std::string rest = text_after(output, program.before_version);
  return rest.substr(0, rest.find(' '));
}

/// Both Valkey and Redis read this.
std::string in_memory_settings(std::uint64_t memory_bytes) {
  return "save \"\"\nappendonly no\nio-threads 1\ndisable-thp no\nlatency-tracking no\nmaxmemory " +
         std::to_string(memory_bytes) + "\n";
}

std::string kvrocks_settings(std::uint64_t memory_bytes) {
  return "workers 1\n"
         "log-dir stdout\n"
         "rocksdb.compression no\n"
         "rocksdb.block_size 4096\n"
         "rocksdb.cache_index_and_filter_blocks no\n"
         "rocksdb.partition_filters no\n"
         "rocksdb.write_options.disable_wal yes\n"
         "rocksdb.block_cache_type hcc\n"
         "rocksdb.block_cache_size " +
         std::to_string(memory_bytes / mebibyte) + "\n";
}

PeerServer start_peer(const Contest& contest, Peer peer, const PeerProgram& program,
                      std::uint64_t memory_bytes) {
  const std::string files = contest.scratch() / program.name;
  const std::string port = free_port();
  std::string settings = "bind 127.0.0.1\nport " + port + "\n";
  // Huge pages for their heaps, as Cobble's cache has.
  Command command{"env", "MALLOC_CONF=thp:always", "JE_MALLOC_CONF=thp:always", program.path};
  if (peer == Peer::kvrocks) {
    settings += "dir " + files + "\n" + kvrocks_settings(memory_bytes);
    command.emplace_back("-c");
  } else {
    settings += "dir \"" + (contest.scratch() / "") + "\"\n" + in_memory_settings(memory_bytes);
  }
  command.push_back(files + ".conf");
  Descriptor::create(command.back()).write(settings);

  const Pin pin(contest.server_core());
  PeerServer server{.name = program.name,
                    .process = std::make_unique<Process>(command, files + ".log"),
                    .endpoint = {.protocol = Protocol::redis, .address = "127.0.0.1:" + port}};
  server.process->wait_until([&] { return accepts_connections(server.endpoint.address); });
  return server;
}

}  // namespace

std::uint64_t ample_memory(const Dataset& dataset) {
  return dataset.total_bytes() * 3 / 2 + dataset.records() * 256 + 64 * mebibyte;
}

CobbleServer::CobbleServer(const Contest& contest, std::uint64_t cache_bytes,
                           const std::vector<std::string>& more_options, const std::string& folder)
    : contest_(contest) {
  Command command{contest.options().cobble,
                  "serve",
                  "--data",
                  contest.scratch() / folder,
                  "--cache",
                  std::to_string(cache_bytes),
                  "--threads",
                  "1",
                  "--listen",
                  "127.0.0.1:0",
                  "--redis-listen",
                  "127.0.0.1:0",
                  "--redis-table",
                  Endpoint{}.table};
  command.append_range(more_options);
  const Pin pin(contest.server_core());
  process_ = std::make_unique<Process>(command, contest.scratch() / (folder + ".log"));
  process_->wait_until([&] {
    const std::string output = process_->output();
    http_address_ = text_after(output, "listening on http://");
    redis_address_ = text_after(output, "redis on ");
    return !http_address_.empty() && !redis_address_.empty() && output.ends_with('\n');
  });
}

Endpoint CobbleServer::endpoint(Protocol protocol) const {
  return {.protocol = protocol,
          .address = protocol == Protocol::redis ? redis_address_ : http_address_};
}

Client CobbleServer::connect_client() const {
  return Client::connect({.url = "http://" + http_address_}).value();
}

std::uint64_t CobbleServer::import(const Dataset& dataset, Layout layout) const {
  Command command{contest_.options().cobble, "import", "-", "--table", Endpoint{}.table, "--url",
                  "http://" + http_address_};
  if (layout == Layout::dynamodb) {
    command.insert(command.end(), {"--format", "dynamodb", "--key", "id"});
  } else {
    command.insert(command.end(), {"--format", "json"});
  }
  Process importer(command, contest_.scratch() / "import.log");
  dataset.write_json_lines([&](std::string_view lines) { importer.write_input(lines); }, layout);
  importer.peak_resident_bytes();
  importer.finish();
  return importer.peak_resident_bytes();
}

void compact_kvrocks(const PeerServer& server) {
  Connection connection(server.endpoint);
  connection.call({"COMPACT"});
  server.process->wait_until(
      [&] { return text_after(connection.call({"INFO", "rocksdb"}), "is_compacting:") == "no"; });
}

std::vector<PeerServer> start_peers(const Contest& contest, const std::vector<Peer>& peers,
                                    const Dataset& dataset, std::uint64_t memory_bytes) {
  std::vector<PeerServer> servers;
  for (const Peer peer : peers) {
    const PeerProgram program = program_of(peer, contest.options());
    const std::string version = version_of(program, contest.scratch());
    if (version.empty()) {
      print_line("Skipped " + program.name + ": '" + program.path + "' is missing, or is not it.");
      continue;
    }
    PeerServer& server = servers.emplace_back(start_peer(contest, peer, program, memory_bytes));
    server.name.append(" ").append(version);
    fill_redis(server.endpoint, dataset);
    if (peer == Peer::kvrocks) {
      compact_kvrocks(server);
    }
  }
  return servers;
}

}  // namespace cobble::bench

// The interfaces above the wire: DynamoDB's protocol, Python's packages, and the command line.
#include "cases.hpp"
#include "servers.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <sstream>

namespace cobble::bench {
namespace {

/// A running bench/client.py.
class ClientScript {
 public:
  ClientScript(const Contest& contest, const Workload& workload, pid_t server,
               std::vector<std::string> arguments)
      : workload_(workload), server_(server), scratch_(contest.scratch() / "") {
    arguments.insert(arguments.begin(), {contest.options().python, contest.options().client});
    const Pin pin(contest.client_core());
    process_ = std::make_unique<Process>(arguments, scratch_ / "log");
    process_->wait_until([&] { return !name().empty() && process_->output().ends_with('\n'); });
  }

  [[nodiscard]] std::string name() const { return text_after(process_->output(), "name: "); }

  /// Its seconds are those spent in the client's calls.
  Sample run(const Round& round) {
    const std::string file = scratch_ / "batches";
    const std::vector<std::uint64_t> bytes = write_batches(round, file);
    const Usage before = usage_of(server_);
    process_->write_input(fmt::format("{} {}\n", round.seconds, file));
    process_->wait_until([&] { return std::filesystem::exists(file + ".times"); });
    Sample sample{.server = usage_of(server_) - before};
    std::istringstream times(read_file(file + ".times"));
    std::filesystem::remove(file + ".times");
    for (std::int64_t nanoseconds = 0; times >> nanoseconds;) {
      sample.latency.add(std::chrono::nanoseconds(nanoseconds));
      sample.seconds += static_cast<double>(nanoseconds) / 1e9;
      sample.bytes += bytes.at(sample.batches++);
    }
    return sample;
  }

 private:
  /// Gives the bytes of each one's values.
  [[nodiscard]] std::vector<std::uint64_t> write_batches(const Round& round,
                                                         const std::string& file) const {
    constexpr std::size_t most_batches = 2000;
    BatchSource source(workload_, round);
    std::vector<std::uint64_t> bytes;
    std::string text;
    for (Batch batch; bytes.size() < most_batches && text.size() < 8 * mebibyte; text += '\n') {
      source.next(batch);
      bytes.push_back(0);
      for (const Key& key : batch) {
        const std::size_t size = workload_.dataset().value_size(key);
        text += fmt::format("{}:{} ", key.text(), size);
        bytes.back() += size;
      }
    }
    Descriptor::create(file).write(text);
    return bytes;
  }

  const Workload& workload_;
  pid_t server_;
  Scratch scratch_;
  std::unique_ptr<Process> process_;
};

/// Valkey holds all the data in memory, whatever cache the others have.
class Servers {
 public:
  Servers(Contest& contest, const Workload& workload)
      : contest_(contest),
        workload_(workload),
        cache_bytes_(contest.options().cache_bytes.value_or(ample_memory(workload.dataset()))),
        cobble_(contest, cache_bytes_) {
    const Dataset& dataset = workload.dataset();
    print_line(fmt::format("{}; {} MiB of cache, but Valkey holds all", workload.description(),
                           cache_bytes_ / mebibyte));
    cobble_.import(dataset);
    fill_cache(wire(cobble_, Protocol::http_binary));
    if (fits_dynamodb()) {
      items_.emplace(contest, cache_bytes_, std::vector<std::string>(), "items");
      items_->import(dataset, Layout::dynamodb);
      fill_cache(wire(*items_, Protocol::dynamodb));
    }
    peers_ = start_peers(contest, {Peer::valkey}, dataset, ample_memory(dataset));
    for (PeerServer& peer : start_peers(contest, {Peer::kvrocks}, dataset, cache_bytes_)) {
      fill_cache(wire(peer));
      peers_.push_back(std::move(peer));
    }
  }

  void compare_dynamodb() {
    if (!items_) {
      print_line("DynamoDB's protocol cannot carry such a batch.");
      return;
    }
    const std::string ours = "Cobble, DynamoDB protocol";
    contest_.enter(ours, wire(*items_, Protocol::dynamodb));
    contest_.enter("Cobble, JSON", wire(cobble_, Protocol::http_json));
    for (const PeerServer& peer : peers_) {
      contest_.enter(peer.name, wire(peer));
    }
    contest_.measure(3);
    for (const char* baseline : {"Cobble, JSON", "Valkey", "Kvrocks"}) {
      contest_.compare(ours, baseline, {});
    }
  }

  void compare_python() {
    const pid_t cobble = cobble_.process().id();
    const std::string ours = enter("Cobble", cobble, {"cobble_package", http_address(cobble_)});
    enter("Cobble's Redis port", cobble, {"redis_py", cobble_.endpoint(Protocol::redis).address});
    for (const PeerServer& peer : peers_) {
      enter(peer.name, peer.process->id(), {"redis_py", peer.endpoint.address});
    }
    if (items_) {
      enter("Cobble as DynamoDB", items_->process().id(), {"boto3", http_address(*items_)});
    }
    contest_.measure(3);
    contest_.compare_latency(50, ours, "Valkey", {.must = 1});
    contest_.compare_latency(50, ours, "Kvrocks", {});
    contest_.compare_latency(50, ours, "Cobble's Redis port", {});
    contest_.compare_latency(50, ours, "Cobble as DynamoDB", {.must = 2});
  }

  void compare_command_lines() {
    const Options& options = contest_.options();
    const std::string ours = enter("Cobble", cobble_.process().id(),
                                   {"cobble_get", http_address(cobble_), options.cobble});
    const std::string cli = std::filesystem::path(options.valkey).replace_filename("valkey-cli");
    for (const PeerServer& peer : peers_) {
      if (is_installed(cli)) {
        enter(peer.name, peer.process->id(), {"valkey_cli", peer.endpoint.address, cli});
      }
    }
    contest_.measure();
    contest_.compare_latency(50, ours, "Valkey", {});
    contest_.compare_latency(50, ours, "Kvrocks", {});
  }

 private:
  [[nodiscard]] bool fits_dynamodb() const {
    const std::uint64_t keys = workload_.batch_keys().most;
    const std::uint64_t size = workload_.dataset().value_bytes().most;
    return keys <= 100 && size <= 400'000 && keys * size <= 16'000'000;
  }

  static std::string http_address(const CobbleServer& server) {
    return server.endpoint(Protocol::http_binary).address;
  }

  Run wire(const Endpoint& endpoint, pid_t server) {
    return contest_.network(endpoint, server, workload_,
                            {.connections = contest_.options().traffic.connections});
  }
  Run wire(CobbleServer& server, Protocol protocol) {
    return wire(server.endpoint(protocol), server.process().id());
  }
  Run wire(const PeerServer& peer) { return wire(peer.endpoint, peer.process->id()); }

  /// Gives the contender's name.
  std::string enter(const std::string& server_name, pid_t server,
                    std::vector<std::string> arguments) {
    const auto script =
        std::make_shared<ClientScript>(contest_, workload_, server, std::move(arguments));
    std::string name = server_name + ", " + script->name();
    contest_.enter(name, [script, core = contest_.client_core()](const Round& round) {
      const Pin pin(core);
      return script->run(round);
    });
    return name;
  }

  Contest& contest_;
  const Workload& workload_;
  std::uint64_t cache_bytes_;
  CobbleServer cobble_;
  std::optional<CobbleServer> items_;  // The same values, each inside a DynamoDB item.
  std::vector<PeerServer> peers_;
};

}  // namespace

void clients(Contest& contest) {
  Workload workload = contest.options().workload();
  workload.drop_repeats();  // DynamoDB's protocol refuses them.
  Servers servers(contest, workload);
  servers.compare_dynamodb();
  if (contest.options().client.empty()) {
    print_line("Skipped Python and the command line: they need --client, bench/client.py.");
    return;
  }
  servers.compare_python();
  servers.compare_command_lines();
}

}  // namespace cobble::bench

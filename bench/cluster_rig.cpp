#include "cluster_rig.hpp"

#include "connection.hpp"
#include "failure.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <random>

namespace cobble::bench {
namespace {

void send_at_once(const Descriptor& socket) {
  const int on = 1;
  setsockopt(socket.number(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

/// Without copying, until either side ends.
void splice_all(int from, int to) {
  std::array<int, 2> ends{};
  must(pipe2(ends.data(), O_CLOEXEC), "pipe");
  const Descriptor out(ends[0]);
  const Descriptor in(ends[1]);
  fcntl(in.number(), F_SETPIPE_SZ, mebibyte);
  for (ssize_t held = 0;
       held == 0 && (held = splice(from, nullptr, in.number(), nullptr, mebibyte, 0)) > 0;) {
    for (ssize_t sent = 1; held > 0 && sent > 0; held -= std::max<ssize_t>(sent, 0)) {
      sent = splice(out.number(), nullptr, to, nullptr, held, 0);
    }
  }
  shutdown(to, SHUT_RDWR);
}

}  // namespace

std::unique_ptr<PostgresServer> PostgresServer::start(const Contest& contest) {
  if (!is_installed(contest.options().postgres)) {
    print_line("Skipped: this needs --postgres, the path of scripts/postgres.");
    return nullptr;
  }
  return std::make_unique<PostgresServer>(contest);
}

// Its user may not be able to reach the contest's directory.
PostgresServer::PostgresServer(const Contest& contest)
    : directory_(std::filesystem::temp_directory_path()) {
  const std::string port = free_port();
  const std::string password =
      fmt::format("{:x}{:x}", std::random_device()(), std::random_device()());
  url_ = fmt::format("postgres://cobble:{}@127.0.0.1:{}/postgres", password, port);
  setenv("PGPASSWORD", password.c_str(), 1);
  process_ = std::make_unique<Process>(
      std::vector<std::string>{contest.options().postgres, directory_ / "", port, "-c",
                               "shared_buffers=2GB", "-c", "max_wal_size=16GB", "-c",
                               "maintenance_work_mem=512MB"},
      contest.scratch() / "postgres.log");
  process_->wait_until([&] { return process_->output().contains("ready to accept"); });
}

PostgresServer::~PostgresServer() {
  kill(process_->id(), SIGQUIT);  // It then ends its children, and frees its shared memory.
  try {
    process_->finish();
  } catch (const std::exception& failure) {
    print_line(failure.what());
  }
}

Relay::Relay(std::string target)
    : target_(std::move(target)), listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  must(bind(listener_.number(), generic, size), "bind");
  must(listen(listener_.number(), 1024), "listen");
  must(getsockname(listener_.number(), generic, &size), "getsockname");
  address_ = fmt::format("127.0.0.1:{}", ntohs(address.sin_port));
  acceptor_ = std::jthread([this] {
    for (int client = 0;
         (client = accept4(listener_.number(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
      auto& [socket, thread] = connections_.emplace_back(Descriptor(client), std::jthread());
      thread = std::jthread([this, &held = socket] { serve(held); });
    }
  });
}

Relay::~Relay() {
  shutdown(listener_.number(), SHUT_RDWR);
  acceptor_.join();
  for (const auto& [socket, thread] : connections_) {
    shutdown(socket.number(), SHUT_RDWR);
  }
}

void Relay::delay(double share, std::chrono::microseconds time) {
  share_ = share;
  time_ = time;
}

void Relay::serve(const Descriptor& client) {
  try {
    Connection node({.address = target_});
    send_at_once(client);
    const timeval never{};
    setsockopt(node.descriptor(), SOL_SOCKET, SO_RCVTIMEO, &never, sizeof never);
    const std::jthread replies([&] { splice_all(node.descriptor(), client.number()); });
    std::array<char, 16384> buffer{};
    for (ssize_t size = 0; (size = recv(client.number(), buffer.data(), buffer.size(), 0)) > 0;) {
      if (std::string_view(buffer.data(), size).starts_with("POST /query") &&
          static_cast<double>(below(1'000'000, scramble(reads_++))) < share_ * 1e6) {
        std::this_thread::sleep_for(time_.load());
      }
      send(node.descriptor(), buffer.data(), size, MSG_NOSIGNAL);
    }
    shutdown(node.descriptor(), SHUT_RDWR);
  } catch (const std::exception&) {  // The node is down.
    shutdown(client.number(), SHUT_RDWR);
  }
}

ClusterRig::ClusterRig(const Contest& contest, const PostgresServer& postgres, unsigned node_count,
                       Relays relays)
    : contest_(contest),
      scratch_(contest.scratch() / ""),
      store_{"--catalog", postgres.url(), "--objects", scratch_ / "objects", "--threads", "1"} {
  for (unsigned number = 0; number < node_count; ++number) {
    Node& node = nodes.emplace_back();
    const std::string name = fmt::format("node{}", number);
    node.address = "127.0.0.1:" + free_port();
    node.command = {"serve",      "--data", scratch_ / name,
                    "--node-id",  name,     "--listen",
                    node.address, "--zone", std::string(1, "abc"[number % 3])};
    if (const auto cache = contest.options().cache_bytes) {
      node.command.insert(node.command.end(), {"--cache", std::to_string(*cache)});
    }
    if (relays == Relays::each) {
      node.relay = std::make_unique<Relay>(node.address);
      node.command.insert(node.command.end(), {"--advertise", node.relay->address()});
    }
    start(node);
  }
}

std::unique_ptr<Process> ClusterRig::launch(const std::vector<std::string>& command) {
  std::vector<std::string> whole{contest_.options().cobble};
  whole.append_range(command);
  whole.append_range(store_);
  auto process = std::make_unique<Process>(whole, scratch_ / fmt::format("{}.log", launched_++));
  process->wait_until([&] { return process->output().contains("listening on"); });
  return process;
}

void ClusterRig::start(Node& node) { node.process = launch(node.command); }

std::string ClusterRig::start_router() {
  std::string address = "127.0.0.1:" + free_port();
  router_ = launch({"route", "--zone", "a", "--listen", address});
  return address;
}

Store ClusterRig::router_in_process(std::string zone) const {
  return Store::open({.catalog = store_[1], .objects = store_[3], .zone = std::move(zone)}).value();
}

Client ClusterRig::client(ClientOptions options) const {
  if (options.url == ClientOptions().url) {
    options.url = nodes.back().address;
  }
  return Client::connect(options).value();
}

void ClusterRig::settle() const {
  const Client observer = client({.route = false});
  const auto is_settled = [](const NodeInfo& node) {
    return node.state == "up" && std::ranges::all_of(node.copies, [](const CopyInfo& copy) {
             return copy.state == "serving" && copy.lag == 0 && !copy.leaving;
           });
  };
  nodes.back().process->wait_until(
      [&] { return std::ranges::all_of(observer.status().value().nodes, is_settled); });
}

std::uint64_t metric(const Database& database, std::string_view name) {
  const std::vector<Metric> metrics = database.status().value().metrics;
  return metrics.at(std::ranges::find(metrics, name, &Metric::name) - metrics.begin()).value;
}

}  // namespace cobble::bench

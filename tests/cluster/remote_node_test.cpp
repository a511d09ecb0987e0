// The client against a server that misbehaves on cue. tests/e2e/ runs it against the real one.
#include "cluster/remote_node.hpp"

#include "base/errors.hpp"
#include "support/test.hpp"
#include "wire/client_side.hpp"

#include <netinet/in.h>

#include <array>
#include <future>

namespace cobble {
namespace {

using namespace std::literals;
using test::check_error;

constexpr std::array one_key{"a"sv};
constexpr Query query{.table = "t", .keys = one_key};

/// The server's end of a connection.
struct Peer {
  /// Waits for a whole request. Returns false if the client closes first.
  [[nodiscard]] bool take_request() const {
    std::string head;
    for (char letter = 0; !head.ends_with("\r\n\r\n"); head += letter) {
      if (::recv(socket.number(), &letter, 1, 0) != 1) {
        return false;
      }
    }
    std::string body(std::stoul(head.substr(head.rfind(' '))), '\0');
    return body.empty() || ::recv(socket.number(), body.data(), body.size(), MSG_WAITALL) > 0;
  }

  void answer(std::string_view bytes) const {
    if (take_request()) {
      ::send(socket.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    }
  }

  Descriptor socket;
};

class ScriptedServer {
 public:
  ScriptedServer() {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    auto* const general = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    REQUIRE(::bind(listener_.number(), general, size) == 0);
    REQUIRE(::listen(listener_.number(), 512) == 0);
    REQUIRE(::getsockname(listener_.number(), general, &size) == 0);
    options.url = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
  }
  ~ScriptedServer() { stop_listening(); }

  [[nodiscard]] Peer accept() const {
    return {Descriptor(::accept(listener_.number(), nullptr, nullptr))};
  }
  /// Keeps the port, so that nobody else gets it.
  void stop_listening() const { ::shutdown(listener_.number(), SHUT_RDWR); }
  void play(std::function<void()> script) { script_ = std::jthread(std::move(script)); }
  void finish() { script_.join(); }

  [[nodiscard]] std::unique_ptr<RemoteNode> node() const {
    auto opened = RemoteNode::open(options).value();
    opened->resolve().value();
    return opened;
  }

  ClientOptions options;

 private:
  Descriptor listener_{::socket(AF_INET, SOCK_STREAM, 0)};
  std::jthread script_;
};

std::string framed(std::string_view value, std::size_t count = 1) {
  std::string body;
  protocol::query_reply(Values({.slots = {count, {value, ValueStatus::found}}}))
      .drain([&body](std::string_view piece) { body += piece; });
  return body;
}

std::string http(std::string_view body, int status = 200) {
  return fmt::format("HTTP/1.1 {} X\r\nContent-Length: {}\r\n\r\n{}", status, body.size(), body);
}

Result<Values> read(RemoteNode& node, bool by_callback, const Query& asked = query) {
  if (!by_callback) {
    return node.read(asked);
  }
  const auto promise = std::make_shared<std::promise<Result<Values>>>();
  node.read(asked, [promise](Result<Values> values) { promise->set_value(std::move(values)); });
  return promise->get_future().get();
}

TEST_CASE("reads share a connection, and outlive its closing") {
  const bool by_callback = GENERATE(false, true);
  const std::string large = test::random_bytes(3 * mebibyte, 1);
  ScriptedServer server;
  server.play([&] {
    {
      const Peer first = server.accept();
      first.answer(http(framed("one")));
      first.answer(http(framed(large)));
      first.answer("");
    }
    const std::string body = framed("three");
    server.accept().answer(
        fmt::format("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n{:x}\r\n{}\r\n0\r\n\r\n",
                    body.size(), body));
  });
  const auto node = server.node();
  CHECK(read(*node, by_callback).value()[0] == "one");
  CHECK((read(*node, by_callback).value()[0] == large));
  CHECK(read(*node, by_callback).value()[0] == "three");
}

TEST_CASE("a write avoids a closed connection, but is never sent twice") {
  const Call write{"POST", "/write", CallKind::change, "x"};
  ScriptedServer server;
  const auto node = server.node();
  server.play([&] { server.accept().answer(http("first")); });
  CHECK(node->call(write).value() == "first");
  server.finish();

  server.play([&] {
    const Peer peer = server.accept();
    peer.answer(http("second"));
    server.stop_listening();
    peer.answer("");
  });
  CHECK(node->call(write).value() == "second");
  check_error(node->call(write), ErrorCode::io, "may or may not have taken effect");
}

TEST_CASE("a wrong or broken reply is an error, never a value") {
  const std::string good = http(framed("value"));
  const std::vector<std::tuple<std::string, ErrorCode, std::string>> cases{
      {http(protocol::error_json({ErrorCode::corrupt, "why"}), 503), ErrorCode::corrupt, "why"},
      {http("<html>", 502), ErrorCode::unavailable, "does not answer like Cobble: status 502"},
      {http("<html>"), ErrorCode::unavailable, "malformed"},
      {http(framed("value", 2)), ErrorCode::unavailable, "2 results for 1 keys"},
      {good.substr(0, good.size() - 1), ErrorCode::unavailable, "closed the connection"},
      {"-ERR this is Redis\r\n", ErrorCode::unavailable, "not valid HTTP"},
  };
  for (const auto& [reply, code, words] : cases) {
    ScriptedServer server;
    server.play([&server, bytes = reply] { server.accept().answer(bytes); });
    check_error(server.node()->read(query), code, words);
  }
}

TEST_CASE("a silent or absent server is reported") {
  const bool by_callback = GENERATE(false, true);
  ScriptedServer server;
  Query hurried = query;
  hurried.options.deadline = 10ms;
  check_error(read(*server.node(), by_callback, hurried), ErrorCode::timed_out, "deadline");

  server.options.timeout = 10ms;
  const auto node = server.node();
  check_error(read(*node, by_callback), ErrorCode::timed_out, "silent for 10 ms");

  server.stop_listening();
  check_error(read(*node, by_callback), ErrorCode::unavailable,
              "no server answers at " + server.options.url);
  check_error(Client::connect(server.options), ErrorCode::unavailable, "no server answers");
}

TEST_CASE("callback reads are in flight together, and all finish before the node is gone") {
  constexpr int count = 20;
  ScriptedServer server;
  std::atomic<int> answered = 0;
  auto node = server.node();
  for (int index = 0; index < count; ++index) {
    node->read(query, [&](const Result<Values>& values) { answered += values.ok() ? 1 : 0; });
  }
  server.play([&] {
    std::vector<Peer> peers(count);
    std::ranges::generate(peers, [&] { return server.accept(); });
    for (const Peer& peer : peers) {
      peer.answer(http(framed("value")));
    }
  });
  node.reset();
  CHECK(answered == count);
}

TEST_CASE("a server's URL and token are checked") {
  const ServerUrl url = ServerUrl::parse("http://[::1]:81/base/").value();
  CHECK(url.host == "::1");
  CHECK(url.authority == "[::1]:81");
  CHECK(url.prefix == "/base");
  CHECK(ServerUrl::parse("localhost:7070")->port == "7070");
  for (const auto* bad : {"", "ftp://a", "http://a:99999", "http://a b", "http://u:p@a"}) {
    check_error(ServerUrl::parse(bad), ErrorCode::invalid_argument);
  }
  check_error(RemoteNode::open({.token = "a\r\nX: y"}), ErrorCode::invalid_argument, "token");
}

}  // namespace
}  // namespace cobble

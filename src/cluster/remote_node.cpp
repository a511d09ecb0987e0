#include "cluster/remote_node.hpp"

#include "base/errors.hpp"
#include "wire/client_side.hpp"

#include <algorithm>

namespace cobble {
namespace {

using std::chrono::milliseconds;

/// A write waits while compaction catches up.
constexpr int change_timeout_factor = 10;
/// At the deadline of a partial read, the server answers with what it has. That takes a moment.
constexpr milliseconds partial_reply_grace(100);

/// A longer wait is as good as none, and could overflow the clock.
milliseconds bounded(milliseconds time) {
  return std::clamp(time, milliseconds(0), milliseconds(INT32_MAX));
}

std::optional<std::size_t> key_count_of(const Query& query) {
  return query.range ? std::nullopt : std::optional(query.keys.size());
}

class SingleCall final : public Activity {
 public:
  SingleCall(std::unique_ptr<HttpCall> call, std::function<void(Result<HttpResponse>)> done)
      : call_(std::move(call)), done_(std::move(done)) {}

  void add_interests(std::vector<pollfd>& interests) const override {
    interests.push_back(call_->interest());
  }
  [[nodiscard]] Instant expiry() const override { return call_->expiry(); }
  [[nodiscard]] bool finished() const override { return call_->outcome().has_value(); }

  void advance(std::span<const pollfd> events) override {
    call_->advance(events.empty() ? short{0} : events.front().revents);
    if (finished()) {
      done_(std::move(*call_->outcome()));
    }
  }
  void refuse(const Error& error) override { done_(error); }

 private:
  std::unique_ptr<HttpCall> call_;
  std::function<void(Result<HttpResponse>)> done_;
};

}  // namespace

Result<std::unique_ptr<RemoteNode>> RemoteNode::open(const ClientOptions& options,
                                                     std::shared_ptr<const TlsTrust> trust) {
  COBBLE_ASSIGN(ServerUrl url, ServerUrl::parse(options.url));
  COBBLE_TRY(protocol::check_token(options.token));
  if (!trust) {
    trust = std::make_shared<const TlsTrust>(options.tls_ca);
  }
  if (url.secure) {
    COBBLE_TRY(trust->context());
  }
  return std::make_unique<RemoteNode>(std::move(url), options, std::move(trust));
}

RemoteNode::RemoteNode(ServerUrl url, const ClientOptions& options,
                       std::shared_ptr<const TlsTrust> trust)
    : connect_timeout_(bounded(options.connect_timeout)),
      timeout_(bounded(options.timeout)),
      pool_(std::move(url), std::move(trust)),
      common_headers_(fmt::format("Host: {}\r\n", pool_.url().authority)) {
  if (!options.token.empty()) {
    common_headers_ += fmt::format("Authorization: Bearer {}\r\n", options.token);
  }
}

HttpRequest RemoteNode::request_for(Call call) const {
  HttpRequest request{.head = fmt::format("{} {}{} HTTP/1.1\r\n{}Content-Length: {}\r\n\r\n",
                                          call.method, pool_.url().prefix, call.path,
                                          common_headers_, call.body.size() + call.stream_bytes),
                      .body = std::move(call.body),
                      .stream = call.stream,
                      .stream_bytes = call.stream_bytes,
                      .connect_timeout = connect_timeout_};
  if (call.kind == CallKind::read) {
    request.silence_timeout = timeout_;
  } else if (call.kind == CallKind::change) {
    request.silence_timeout = change_timeout_factor * timeout_;
    request.repeat = Repeat::harmful;
  }
  return request;
}

std::unique_ptr<HttpCall> RemoteNode::begin(const Query& query) {
  HttpRequest request =
      request_for({.method = "POST", .path = "/query", .body = protocol::query_request(query)});
  if (const auto deadline = query.options.deadline) {
    request.deadline = std::chrono::steady_clock::now() + bounded(*deadline) +
                       (query.options.partial ? partial_reply_grace : milliseconds(0));
  }
  return std::make_unique<HttpCall>(pool_, std::move(request));
}

Result<HttpResponse> RemoteNode::successful(Result<HttpResponse> response) const {
  if (!response || response->status / 100 == 2) {
    return response;
  }
  if (auto error = protocol::parse_error(response->body)) {
    return std::move(*error);
  }
  return fail(ErrorCode::unavailable, "{} does not answer like Cobble: status {}, {}",
              pool_.url().origin(), response->status, quote(response->body));
}

Result<Values> RemoteNode::values_of(Result<HttpResponse> response,
                                     std::optional<std::size_t> key_count) const {
  COBBLE_ASSIGN(HttpResponse reply, successful(std::move(response)));
  COBBLE_ASSIGN(Values values, protocol::parse_query_reply(reply.body, std::move(reply.owner)));
  if (const std::size_t expected = key_count.value_or(values.keys().size());
      values.size() != expected) {
    return fail(ErrorCode::unavailable, "{} gave {} results for {} keys", pool_.url().origin(),
                values.size(), expected);
  }
  return values;
}

void RemoteNode::read(const Query& query, ReadCallback done) {
  loop_.submit(std::make_unique<SingleCall>(
      begin(query),
      [this, count = key_count_of(query), done = std::move(done)](Result<HttpResponse> response) {
        done(values_of(std::move(response), count));
      }));
}

Result<Values> RemoteNode::read(const Query& query) {
  return values_of(begin(query)->run(), key_count_of(query));
}

Result<std::string> RemoteNode::call(Call call) {
  COBBLE_ASSIGN(const HttpResponse response,
                successful(HttpCall(pool_, request_for(std::move(call))).run()));
  return std::string(response.body);
}

}  // namespace cobble

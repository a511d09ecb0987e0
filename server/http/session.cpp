#include "http/session.hpp"

#include <cobble/dynamodb.hpp>

#include "http/gate.hpp"
#include "http/response_head.hpp"
#include "http/route_table.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace cobble::server::http {
namespace {

using protocol::Body;

/// A streamed body goes to its receiver in pieces of about this size.
constexpr std::size_t piece_bytes = mebibyte;

struct Site {
  Gate gate;
  std::vector<RequestSeries*> series;  ///< For each of `all_routes`.
  RequestSeries& unrouted;
};

class HttpSession final : public Session, private Exchange {
 public:
  HttpSession(Connection& connection, const Site& site)
      : connection_(connection),
        site_(site),
        series_(&site.unrouted),
        request_{.services = connection.services(),
                 .database = connection.services().database,
                 .head = parser_.head()} {}
  ~HttpSession() override { discard_receiver(); }

  bool step(std::string_view& input) override {
    if (rest_) {
      send_part(std::exchange(rest_, nullptr)());
      return true;
    }
    const Result<bool> stepped = head_done_ ? read_body(input) : read_head(input);
    if (!stepped) {
      refuse(stepped.error());
    }
    return !stepped || *stepped;
  }

  [[nodiscard]] bool between_requests() const override { return !parser_.started() && !rest_; }

  void refuse(const Error& error) override {
    must_close_ = true;
    start_ = head_done_ ? start_ : now();
    respond(error);
  }

 private:
  [[nodiscard]] const RequestHead& head() const { return parser_.head(); }

  Result<bool> read_head(std::string_view& input) {
    COBBLE_ASSIGN(head_done_, parser_.parse_head(input));
    if (!head_done_) {
      return false;
    }
    start_ = now();
    if (const auto chosen = choose_route(); !chosen) {
      // A small body is read and dropped, so that the connection can go on.
      if (head().expects_continue ||
          head().body_bytes.value_or(any_size) > Connection::small_request_bytes) {
        return chosen.error();
      }
      refusal_ = chosen.error();
    }
    if (head().expects_continue && !parser_.done()) {
      connection_.send(Body("HTTP/1.1 100 Continue\r\n\r\n"));
    }
    return true;
  }

  Result<void> choose_route() {
    const auto index = find_route(head().method, head().target, request_.parameters);
    if (index) {
      route_ = &all_routes()[*index];
      series_ = site_.series[*index];
    }
    COBBLE_TRY(index && route_->is_signed
                   ? site_.gate.admit_signed(head())
                   : site_.gate.admit(head(), index ? route_->permission : Permission::read));
    COBBLE_TRY(index);
    return check_body_size(head().body_bytes.value_or(0));
  }

  [[nodiscard]] bool is_streamed() const {
    return std::holds_alternative<Streamed>(route_->handler);
  }

  [[nodiscard]] std::uint64_t body_limit() const {
    return is_streamed()
               ? any_size
               : std::min(route_->max_body_bytes, connection_.services().options.max_body_bytes);
  }

  Result<void> check_body_size(std::uint64_t bytes) const {
    if (bytes <= body_limit()) {
      return {};
    }
    return Error{
        ErrorCode::too_large,
        fmt::format(
            "the request's body has {}{} bytes; the limit is {}{}",
            head().body_bytes ? "" : "at least ", bytes, body_limit(),
            body_limit() % mebibyte == 0 ? fmt::format(" ({} MiB)", body_limit() / mebibyte) : "")};
  }

  Result<bool> read_body(std::string_view& input) {
    if (parser_.done()) {
      dispatch();
      return true;
    }
    if (input.empty()) {
      return false;
    }
    const std::size_t before = input.size();
    COBBLE_ASSIGN(const std::string_view piece, parser_.parse_body(input));
    if (!refusal_) {
      COBBLE_TRY(store(piece));
    }
    return input.size() < before || parser_.done();
  }

  Result<void> store(std::string_view piece) {
    COBBLE_TRY(check_body_size(request_.body.size() + piece.size()));
    const std::uint64_t most = is_streamed() ? piece_bytes + Connection::input_bytes : body_limit();
    COBBLE_TRY(connection_.grow(request_.body, piece.size(),
                                std::min(head().body_bytes.value_or(most), most)));
    request_.body += piece;
    if (is_streamed() && request_.body.size() >= piece_bytes) {
      connection_.run(
          Lane::upload, [this] { return pass_to_receiver(); },
          [this](const Result<void>& passed) {
            if (!passed) {
              refuse(passed.error());
            }
          });
    }
    return {};
  }

  /// On a worker.
  Result<void> pass_to_receiver() {
    if (!receiver_) {
      COBBLE_ASSIGN(receiver_, std::get<Streamed>(route_->handler).open(request_));
    }
    COBBLE_TRY(receiver_->append(request_.body));
    request_.body.clear();
    return {};
  }

  /// Removing its file may block.
  void discard_receiver() {
    if (receiver_) {
      connection_.services().workers.follow_up(
          Lane::upload, [receiver = std::shared_ptr(std::move(receiver_))] {});
    }
  }

  void dispatch() {
    if (refusal_) {
      respond(*refusal_);
    } else if (const auto* immediate = std::get_if<Immediate>(&route_->handler)) {
      if (const auto handled = immediate->handle(request_, *this); !handled) {
        respond(handled.error());
      }
    } else if (const auto* blocking = std::get_if<Blocking>(&route_->handler)) {
      hand_over(blocking->lane, [this, blocking] { return blocking->handle(request_); });
    } else {
      hand_over(Lane::upload, [this]() -> Result<Response> {
        COBBLE_TRY(pass_to_receiver());
        return report(std::exchange(receiver_, nullptr)->finish());
      });
    }
  }

  void hand_over(Lane lane, std::function<Result<Response>()> job) override {
    connection_.run(
        lane,
        [this, job = std::move(job)]() -> Result<void> {
          COBBLE_ASSIGN(job_response_, job());
          return {};
        },
        [this](const Result<void>& done) {
          respond(done ? Result(std::exchange(job_response_, {})) : done.error());
        });
  }

  void read(const Query& query, ReadCallback then) override {
    connection_.read(query, std::move(then));
  }

  void respond(Result<Response> response) override {
    if (const auto admitted = response ? connection_.admit(response->body) : Result<void>();
        !admitted) {
      response = admitted.error();
    }
    if (response) {
      connection_.record(*series_, response->failure, start_);
      const std::string_view headers = response->headers;
      send(std::move(*response), headers);
    } else {
      connection_.record(*series_, response.error().code, start_);
      send_error(response.error());
    }
    end_request();
  }

  void send_error(const Error& error) {
    if (route_ != nullptr && route_->is_signed) {
      protocol::DynamoDbReply reply = protocol::dynamodb_error(error);
      send({reply.status, protocol::dynamodb_media_type, std::move(reply.body)}, {});
      return;
    }
    Response response = json_response(protocol::error_json(error));
    response.status = protocol::http_status(error.code);
    std::string headers;
    if (error.code == ErrorCode::unauthorized) {
      headers = "WWW-Authenticate: Bearer\r\n";
    } else if (error.code == ErrorCode::method_not_allowed) {
      headers = fmt::format("Allow: {}\r\n", allowed_methods(head().target));
    } else if (error.code == ErrorCode::overloaded) {
      headers = "Retry-After: 1\r\n";
    } else if (error.code == ErrorCode::timed_out && !parser_.done()) {
      response.status = 408;  // It is the client that is late.
    }
    send(std::move(response), headers);
  }

  void send(Response response, std::string_view headers) {
    const bool in_parts = static_cast<bool>(response.body.rest());
    chunked_ = in_parts && head().http_1_1;
    must_close_ =
        must_close_ || !head().keep_alive || connection_.stopping() || (in_parts && !chunked_);
    const ResponseHead response_head{
        .status = response.status,
        .content_type = response.content_type,
        .content_length = in_parts ? std::nullopt : std::optional(response.body.size()),
        .http_1_1 = head().http_1_1,
        .keep_alive = !must_close_,
        .other_headers = headers};
    connection_.send(Body(response_head.text()));
    if (head().method == "HEAD") {
      chunked_ = false;
      response.body = Body();
    }
    send_part(std::move(response.body));
  }

  void send_part(Body part) {
    rest_ = part.rest();
    if (chunked_) {
      connection_.send(Body(fmt::format("{:x}\r\n", part.size())));
      part.text() += rest_ ? "\r\n" : "\r\n0\r\n\r\n";
    }
    connection_.send(std::move(part));
    if (!rest_ && must_close_) {
      connection_.close_after_sending();
    }
  }

  void end_request() {
    connection_.recycle(request_.body);
    discard_receiver();
    parser_.reset();
    head_done_ = false;
    route_ = nullptr;
    series_ = &site_.unrouted;
    refusal_.reset();
  }

  Connection& connection_;
  const Site& site_;
  RequestParser parser_{Connection::input_bytes};

  // Of the request under way. While a worker has the request, the session touches none of it.
  bool head_done_ = false;
  Instant start_;
  const Route* route_ = nullptr;
  RequestSeries* series_;
  std::optional<Error> refusal_;  // To be sent once the body has been skipped.
  Request request_;
  std::unique_ptr<FileReceiver> receiver_;
  Response job_response_;

  // Of the reply under way.
  Body::Rest rest_;
  bool chunked_ = false;
  bool must_close_ = false;
};

}  // namespace

SessionFactory session_factory(Services& services, const Endpoint& listening_on) {
  std::vector<RequestSeries*> series;
  for (const Route& route : all_routes()) {
    series.push_back(&services.metrics.add("http", fmt::format("{} {}", route.method, route.path)));
  }
  const Site site{.gate = Gate(services.options, listening_on),
                  .series = std::move(series),
                  .unrouted = services.metrics.add("http", "other")};
  return [site](Connection& connection) -> std::unique_ptr<Session> {
    return std::make_unique<HttpSession>(connection, site);
  };
}

}  // namespace cobble::server::http

#include "http/request_parser.hpp"

#include <fmt/format.h>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

namespace cobble::server::http {

namespace beast = boost::beast;

class RequestParser::Message final : public beast::http::basic_parser<true> {
 public:
  Message(RequestHead& head, std::size_t max_head_bytes)
      : head_(head), max_head_bytes_(max_head_bytes) {
    header_limit(static_cast<std::uint32_t>(max_head_bytes));
    body_limit(UINT64_MAX);  // Each route has a limit of its own.
  }

  Result<bool> parse_head(std::string_view& input) {
    while (!got_some() && input.starts_with("\r\n")) {  // Old clients send one after a body.
      input.remove_prefix(2);
    }
    if (input.empty() || (!got_some() && input == "\r")) {
      return false;
    }
    const std::size_t before = input.size();
    COBBLE_TRY(feed(input));
    head_bytes_ += before - input.size();
    if (head_bytes_ > max_head_bytes_) {  // Beast counts each piece by itself.
      return head_too_large();
    }
    if (!is_header_done()) {
      return false;
    }
    if (!unsupported_.empty()) {
      return Error{ErrorCode::invalid_argument, std::string(unsupported_)};
    }
    head_.keep_alive = keep_alive();
    head_.body_bytes = chunked() ? std::nullopt : std::optional(content_length().value_or(0));
    return true;
  }

  Result<std::string_view> parse_body(std::string_view& input) {
    piece_ = {};
    COBBLE_TRY(feed(input));
    return piece_;
  }

 private:
  using Text = beast::string_view;
  using Failure = beast::error_code&;
  using Field = beast::http::field;

  Result<void> feed(std::string_view& input) {
    beast::error_code error;
    input.remove_prefix(put(boost::asio::buffer(input.data(), input.size()), error));
    if (!error || error == beast::http::error::need_more) {
      return {};
    }
    if (error == beast::http::error::header_limit) {
      return head_too_large();
    }
    return Error{ErrorCode::invalid_argument,
                 fmt::format("the request is not valid HTTP/1.1: {}", error.message())};
  }

  [[nodiscard]] Error head_too_large() const {
    return {ErrorCode::too_large,
            fmt::format("the request's URL and headers are too long; the limit is {} bytes",
                        max_head_bytes_)};
  }

  /// A repeated header is one list, as HTTP has it. So a second Host or token matches nothing.
  static void add(std::string& header, Text value) {
    if (!header.empty()) {
      header += ',';
    }
    header.append(value.data(), value.size());
  }

  void on_request_impl(beast::http::verb, Text method, Text target, int version, Failure) override {
    head_.method.assign(method.data(), method.size());
    head_.target.assign(target.data(), target.size());
    head_.http_1_1 = version >= 11;
  }

  void on_field_impl(Field name, Text spelling, Text value, Failure) override {
    if (is_header_done()) {
      return;  // A trailer.
    }
    if (head_.target == "/") {
      head_.fields.emplace_back(spelling, value);
    }
    switch (name) {
      case Field::host: add(head_.host, value); break;
      case Field::origin: add(head_.origin, value); break;
      case Field::authorization: add(head_.authorization, value); break;
      case Field::accept: add(head_.accept, value); break;
      case Field::content_type: add(head_.content_type, value); break;
      case Field::expect:
        head_.expects_continue = head_.http_1_1 && beast::iequals(value, "100-continue");
        break;
      case Field::transfer_encoding:
        if (!beast::iequals(value, "chunked")) {
          unsupported_ = "the only Transfer-Encoding that is supported is chunked";
        }
        break;
      case Field::content_encoding:
        if (!beast::iequals(value, "identity")) {
          unsupported_ = "a Content-Encoding is not supported; send the body as it is";
        }
        break;
      default: break;
    }
  }

  std::size_t on_body_impl(Text piece, Failure) override {
    piece_ = {piece.data(), piece.size()};
    return piece.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, Text piece, Failure failure) override {
    return on_body_impl(piece, failure);
  }
  void on_response_impl(int, Text, int, Failure) override {}
  void on_header_impl(Failure) override {}
  void on_trailer_field_impl(Field, Text, Text, Failure) {}  // An override only in newer Boost.
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Failure) override {}
  void on_chunk_header_impl(std::uint64_t, Text, Failure) override {}
  void on_finish_impl(Failure) override {}

  RequestHead& head_;
  std::size_t max_head_bytes_;
  std::size_t head_bytes_ = 0;
  std::string_view unsupported_;
  std::string_view piece_;
};

struct RequestParser::State {
  std::optional<Message> message;
};

RequestParser::RequestParser(std::size_t max_head_bytes)
    : max_head_bytes_(max_head_bytes), state_(std::make_unique<State>()) {
  reset();
}

RequestParser::~RequestParser() = default;

void RequestParser::reset() {
  for (std::string* text : {&head_.method, &head_.target, &head_.host, &head_.origin,
                            &head_.authorization, &head_.accept, &head_.content_type}) {
    text->clear();
  }
  head_.fields.clear();
  head_.http_1_1 = true;
  head_.keep_alive = false;
  head_.expects_continue = false;
  state_->message.emplace(head_, max_head_bytes_);
}

Result<bool> RequestParser::parse_head(std::string_view& input) {
  return state_->message->parse_head(input);
}

Result<std::string_view> RequestParser::parse_body(std::string_view& input) {
  return state_->message->parse_body(input);
}

bool RequestParser::started() const { return state_->message->got_some(); }
bool RequestParser::done() const { return state_->message->is_done(); }

bool equals_ignoring_case(std::string_view left, std::string_view right) {
  return beast::iequals(left, right);
}

bool names_media_type(std::string_view header, std::string_view type) {
  while (!header.empty()) {
    header.remove_prefix(std::min(header.find_first_not_of(", \t"), header.size()));
    if (equals_ignoring_case(header.substr(0, header.find_first_of(",; \t")), type)) {
      return true;
    }
    header.remove_prefix(std::min(header.find(','), header.size()));
  }
  return false;
}

std::string_view reason_phrase(unsigned status) {
  return beast::http::obsolete_reason(beast::http::int_to_status(status));
}

}  // namespace cobble::server::http

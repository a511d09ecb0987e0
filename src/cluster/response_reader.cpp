#include "cluster/response_reader.hpp"

#include <cobble/limits.hpp>

#include "base/errors.hpp"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/container/vector.hpp>

#include <array>
#include <cstring>

namespace cobble {
namespace {

namespace http = boost::beast::http;

constexpr std::size_t max_header_bytes = 16 * kibibyte;
constexpr std::uint64_t max_body_bytes = 4 * gibibyte;

/// Unlike std::vector, it can grow without writing zeros.
using Bytes = boost::container::vector<char>;

}  // namespace

class ResponseReader::Parser final : public http::basic_parser<false> {
 public:
  Parser() {
    header_limit(max_header_bytes);
    body_limit(max_body_bytes);
  }

  std::span<char> space() {
    return in_place_ ? std::span(body_->data(), body_->size()).subspan(filled_)
                     : std::span(input_).subspan(unparsed_);
  }

  Result<void> received(std::size_t bytes) {
    if (bytes == 0) {
      return end();
    }
    if (in_place_) {
      filled_ += bytes;
      return {};
    }
    std::string_view rest(input_.data(), unparsed_ + bytes);
    COBBLE_TRY(parse(rest));
    unparsed_ = rest.size();
    std::memmove(input_.data(), rest.data(), rest.size());
    if (unparsed_ == input_.size()) {
      return fail(ErrorCode::unavailable, "a header of its reply is too long");
    }
    return {};
  }

  [[nodiscard]] bool done() const { return in_place_ ? filled_ == body_->size() : is_done(); }
  [[nodiscard]] bool reusable() const { return keep_alive() && unparsed_ == 0; }
  [[nodiscard]] HttpResponse response() const {
    return {.status = status_, .body = {body_->data(), body_->size()}, .owner = body_};
  }

 private:
  using Text = boost::beast::string_view;
  using Failure = boost::beast::error_code&;

  Result<void> parse(std::string_view& rest) {
    while (!rest.empty() && !is_done() && !in_place_) {
      boost::beast::error_code error;
      rest.remove_prefix(put(boost::asio::buffer(rest.data(), rest.size()), error));
      if (error == http::error::need_more) {
        break;
      }
      if (error) {
        return fail(ErrorCode::unavailable, "its reply is not valid HTTP ({})", error.message());
      }
      if (is_header_done() && !is_done() && content_length()) {
        in_place_ = true;
        body_->resize(*content_length(), boost::container::default_init);
        filled_ = rest.copy(body_->data(), body_->size());
        rest.remove_prefix(filled_);
      }
    }
    return {};
  }

  Result<void> end() {
    if (is_header_done() && need_eof()) {
      boost::beast::error_code error;
      put_eof(error);
    }
    if (!done()) {
      return fail(ErrorCode::unavailable, "it closed the connection");
    }
    return {};
  }

  void on_response_impl(int status, Text, int, Failure) override { status_ = status; }
  void on_trailer_field_impl(http::field, Text, Text, Failure) {
  }  // An override only in newer Boost.
  std::size_t on_body_impl(Text part, Failure) override {
    body_->insert(body_->end(), part.begin(), part.end());
    return part.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, Text part, Failure failure) override {
    return on_body_impl(part, failure);
  }
  void on_request_impl(http::verb, Text, Text, int, Failure) override {}
  void on_field_impl(http::field, Text, Text, Failure) override {}
  void on_header_impl(Failure) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Failure) override {}
  void on_chunk_header_impl(std::uint64_t, Text, Failure) override {}
  void on_finish_impl(Failure) override {}

  std::array<char, max_header_bytes> input_;
  std::size_t unparsed_ = 0;
  unsigned status_ = 0;
  std::shared_ptr<Bytes> body_ = std::make_shared<Bytes>();
  bool in_place_ = false;
  std::size_t filled_ = 0;
};

ResponseReader::ResponseReader() : parser_(std::make_unique<Parser>()) {}
ResponseReader::~ResponseReader() = default;

std::span<char> ResponseReader::space() { return parser_->space(); }
Result<void> ResponseReader::received(std::size_t bytes) { return parser_->received(bytes); }
bool ResponseReader::started() const { return parser_->got_some(); }
bool ResponseReader::done() const { return parser_->done(); }
bool ResponseReader::keep_alive() const { return parser_->reusable(); }
HttpResponse ResponseReader::response() const { return parser_->response(); }

}  // namespace cobble

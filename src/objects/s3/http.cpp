#include "objects/s3/http.hpp"

#include "base/ascii.hpp"
#include "base/errors.hpp"
#include "objects/s3/curl.hpp"

#include <pthread.h>

#include <array>
#include <csignal>
#include <cstring>

namespace cobble::s3 {
namespace {

using Steady = std::chrono::steady_clock;

constexpr std::size_t max_idle_connections = 32;
constexpr std::size_t max_reply_headers = 200;
constexpr long socket_buffer_bytes = 256 * kibibyte;

bool has_control_character(std::string_view text) {
  return std::ranges::any_of(text, [](char letter) { return letter >= 0 && letter < ' '; });
}

/// Some builds of libcurl raise SIGPIPE on a closed TLS connection, which would end the host.
class BrokenPipesIgnored {
 public:
  BrokenPipesIgnored() {
    ::sigemptyset(&pipe_);
    ::sigaddset(&pipe_, SIGPIPE);
    ::pthread_sigmask(SIG_BLOCK, &pipe_, &previous_);
  }
  ~BrokenPipesIgnored() {
    if (::sigismember(&previous_, SIGPIPE) == 0) {
      const timespec at_once{};
      ::sigtimedwait(&pipe_, nullptr, &at_once);
      ::pthread_sigmask(SIG_SETMASK, &previous_, nullptr);
    }
  }

 private:
  sigset_t pipe_{};
  sigset_t previous_{};
};

/// What libcurl's callbacks work on. They must not throw.
struct Exchange {
  const HttpRequest& request;
  HttpReply& reply;
  std::size_t sent = 0;
  bool moved = false;
  bool overflowed = false;

  static std::size_t give_body(char* out, std::size_t /*one*/, std::size_t room, void* self) {
    auto& exchange = *static_cast<Exchange*>(self);
    const std::size_t count = exchange.request.body.copy(out, room, exchange.sent);
    exchange.sent += count;
    exchange.moved = true;
    return count;
  }

  /// For when a kept connection proves closed, and libcurl sends the request again.
  static int rewind_body(void* self, curl_off_t offset, int /*from_start*/) {
    static_cast<Exchange*>(self)->sent = offset;
    return CURL_SEEKFUNC_OK;
  }

  static std::size_t take_header(char* bytes, std::size_t /*one*/, std::size_t count,
                                 void* self) try {
    Fields& headers = static_cast<Exchange*>(self)->reply.headers;
    const std::string_view line(bytes, count);
    if (line.starts_with("HTTP/")) {
      headers.clear();  // Those so far were a proxy's.
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      headers[lower_case(line.substr(0, colon))] = trim(line.substr(colon + 1));
    }
    return headers.size() <= max_reply_headers ? count : 0;
  } catch (const std::bad_alloc&) {
    return 0;
  }

  static std::size_t take_body(char* bytes, std::size_t /*one*/, std::size_t count,
                               void* self) try {
    auto& exchange = *static_cast<Exchange*>(self);
    exchange.moved = true;
    exchange.overflowed = exchange.reply.body.size() + count > exchange.request.max_reply_bytes;
    if (exchange.overflowed) {
      return 0;
    }
    exchange.reply.body.append(bytes, count);
    return count;
  } catch (const std::bad_alloc&) {
    return 0;
  }
};

Error transfer_error(CURLcode code, std::string_view cause) {
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CACERT_BADFILE:
      return fail(ErrorCode::forbidden,
                  "its certificate cannot be verified ({}); AWS_CA_BUNDLE names the authorities "
                  "to trust",
                  cause);
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL: return fail(ErrorCode::invalid_argument, "{}", cause);
    default: return fail(ErrorCode::unavailable, "{}", cause);
  }
}

}  // namespace

/// A handle of each kind. The multi interface lets us watch for stalls and stop requests.
class Http::Connection {
 public:
  explicit Connection(const Curl& curl)
      : curl_(curl), multi_(curl.multi_init()), easy_(curl.easy_init()) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() {
    const BrokenPipesIgnored ignored;
    curl_.easy_cleanup(easy_);
    curl_.multi_cleanup(multi_);
    curl_.slist_free_all(headers_);
  }

  Result<void> run(Exchange& exchange, const std::string& ca_bundle, const std::stop_token& stop) {
    if (multi_ == nullptr || easy_ == nullptr) {
      return fail(ErrorCode::unavailable, "libcurl cannot start a transfer");
    }
    const BrokenPipesIgnored ignored;
    curl_.easy_reset(easy_);
    COBBLE_TRY(set_headers(exchange.request.headers));
    set_transport(exchange.request, ca_bundle);
    set_exchange(exchange);
    curl_.multi_add_handle(multi_, easy_);
    Result<void> outcome = drive(exchange, stop);
    curl_.easy_getinfo(easy_, CURLINFO_RESPONSE_CODE, &exchange.reply.status);
    curl_.multi_remove_handle(multi_, easy_);
    return outcome;
  }

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    curl_.easy_setopt(easy_, option, value);
  }

  Result<void> set_headers(Fields headers) {
    curl_.slist_free_all(std::exchange(headers_, nullptr));
    headers.emplace("expect", "");  // An empty one keeps libcurl from adding its own.
    for (const auto& [name, value] : headers) {
      if (has_control_character(value)) {
        return fail(ErrorCode::invalid_argument, "the header {} would hold a control character",
                    name);
      }
      curl_slist* const longer =
          curl_.slist_append(headers_, fmt::format("{}: {}", name, value).c_str());
      if (longer == nullptr) {
        return fail(ErrorCode::unavailable, "libcurl is out of memory");
      }
      headers_ = longer;
    }
    set(CURLOPT_HTTPHEADER, headers_);
    return {};
  }

  void set_transport(const HttpRequest& request, const std::string& ca_bundle) {
    const std::string url = request.url.origin() + request.url.path +
                            (request.query.empty() ? "" : "?") + request.query;
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_PATH_AS_IS, 1L);  // "." and ".." are ordinary parts of a key.
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_USERAGENT, "cobble");
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    set(CURLOPT_BUFFERSIZE, socket_buffer_bytes);
    set(CURLOPT_UPLOAD_BUFFERSIZE, socket_buffer_bytes);
    cause_.front() = '\0';
    set(CURLOPT_ERRORBUFFER, cause_.data());
    if (!request.may_use_proxy) {
      set(CURLOPT_PROXY, "");
    }
    if (!ca_bundle.empty()) {
      set(CURLOPT_CAINFO, ca_bundle.c_str());
      set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
  }

  void set_exchange(Exchange& exchange) {
    const HttpRequest& request = exchange.request;
    if (request.method == "HEAD") {
      set(CURLOPT_NOBODY, 1L);
    } else if (request.method == "PUT" || request.method == "POST") {
      set(CURLOPT_UPLOAD, 1L);
      set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    }
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    set(CURLOPT_READFUNCTION, &Exchange::give_body);
    set(CURLOPT_SEEKFUNCTION, &Exchange::rewind_body);
    set(CURLOPT_HEADERFUNCTION, &Exchange::take_header);
    set(CURLOPT_WRITEFUNCTION, &Exchange::take_body);
    for (const CURLoption data :
         {CURLOPT_READDATA, CURLOPT_SEEKDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA}) {
      set(data, &exchange);
    }
  }

  Result<void> drive(Exchange& exchange, const std::stop_token& stop) {
    constexpr int poll_milliseconds = 50;
    for (auto last_moved = Steady::now(); !stop.stop_requested();) {
      int count = 0;
      if (curl_.multi_perform(multi_, &count) != CURLM_OK) {
        return fail(ErrorCode::unavailable, "libcurl cannot go on with the transfer");
      }
      if (const CURLMsg* const ended = curl_.multi_info_read(multi_, &count)) {
        return outcome_of(ended->data.result, exchange);
      }
      if (std::exchange(exchange.moved, false)) {
        last_moved = Steady::now();
      } else if (Steady::now() - last_moved > exchange.request.patience) {
        return fail(ErrorCode::unavailable, "it stalled: nothing moved for {} ms",
                    exchange.request.patience.count());
      }
      curl_.multi_poll(multi_, nullptr, 0, poll_milliseconds, nullptr);
    }
    return fail(ErrorCode::cancelled, "the transfer was stopped");
  }

  Result<void> outcome_of(CURLcode code, const Exchange& exchange) const {
    if (code == CURLE_OK) {
      return {};
    }
    if (exchange.overflowed) {
      return fail(ErrorCode::too_large, "its reply is over the limit of {} bytes",
                  exchange.request.max_reply_bytes);
    }
    return transfer_error(code, cause_.front() != '\0' ? cause_.data() : curl_.easy_strerror(code));
  }

  const Curl& curl_;
  CURLM* multi_;
  CURL* easy_;
  curl_slist* headers_ = nullptr;
  std::array<char, CURL_ERROR_SIZE> cause_{};
};

std::string_view field(const Fields& fields, std::string_view name) {
  const auto found = fields.find(name);
  return found == fields.end() ? std::string_view() : found->second;
}

Result<Url> Url::parse(std::string_view text) {
  Url url{.secure = text.starts_with("https://")};
  const bool has_scheme = url.secure || text.starts_with("http://");
  text.remove_prefix(has_scheme ? text.find("//") + 2 : text.size());
  std::string_view authority = text.substr(0, text.find('/'));
  url.path = text.substr(authority.size());
  if (const std::string_view usual = url.secure ? ":443" : ":80"; authority.ends_with(usual)) {
    authority.remove_suffix(usual.size());
  }
  url.authority = authority;
  if (authority.empty() || authority.find_first_of("@?#\\ ") != std::string_view::npos ||
      has_control_character(text)) {
    // It is not quoted, since it may hold a password.
    return fail(ErrorCode::invalid_argument,
                "it must be http://HOST[:PORT] or https://HOST[:PORT], with no user name");
  }
  return url;
}

std::string_view Url::host() const {
  const std::string_view whole = authority;
  return whole.starts_with('[') ? whole.substr(1, whole.find(']') - 1)
                                : whole.substr(0, whole.find(':'));
}

Http::Http(std::string ca_bundle) : ca_bundle_(std::move(ca_bundle)) {}

Http::~Http() = default;

Result<void> Http::send(const HttpRequest& request, HttpReply& reply, const std::stop_token& stop) {
  COBBLE_TRY(load_curl());
  std::unique_lock lock(mutex_);
  std::unique_ptr<Connection> connection;
  if (!idle_.empty()) {
    connection = std::move(idle_.back());
    idle_.pop_back();
  }
  lock.unlock();
  if (!connection) {
    connection = std::make_unique<Connection>(*load_curl());
  }
  reply.status = 0;
  reply.headers.clear();
  reply.body.clear();
  Exchange exchange{request, reply};
  if (const auto ran = connection->run(exchange, ca_bundle_, stop); !ran) {
    return ran.error().within(request.url.origin());
  }
  lock.lock();
  if (idle_.size() < max_idle_connections) {
    idle_.push_back(std::move(connection));
  }
  return {};
}

}  // namespace cobble::s3

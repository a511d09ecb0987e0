#include "objects/s3/bucket.hpp"

#include "base/errors.hpp"
#include "base/random.hpp"
#include "objects/s3/replies.hpp"

#include <algorithm>
#include <condition_variable>

namespace cobble::s3 {
namespace {

using namespace std::chrono_literals;

/// Random within its upper half, so that clients who failed together do not return together.
std::chrono::milliseconds backoff(std::uint64_t failures) {
  const auto longest = std::min<std::chrono::milliseconds>(
      50ms * (std::int64_t{1} << std::min<std::uint64_t>(failures, 10)), 5s);
  return longest - std::chrono::milliseconds(random_id() % (longest.count() / 2));
}

void rest(std::chrono::milliseconds duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
}

bool blames_credentials(const Refusal& refusal) {
  return refusal.code == "ExpiredToken" || refusal.code == "InvalidToken" ||
         refusal.code == "TokenRefreshRequired" || refusal.code == "InvalidAccessKeyId";
}

}  // namespace

Result<std::unique_ptr<Bucket>> Bucket::open(std::string name) {
  COBBLE_ASSIGN(auto configuration, Configuration::load(Configuration::process_variables()));
  COBBLE_ASSIGN(Settings settings, Settings::from(configuration));
  return std::make_unique<Bucket>(std::move(name), std::move(settings),
                                  std::move(configuration.variables));
}

Bucket::Bucket(std::string name, Settings settings, Fields variables)
    : name_(std::move(name)),
      settings_(std::move(settings)),
      http_(settings_.ca_bundle),
      credentials_(std::move(variables), settings_, http_),
      region_(settings_.region) {}

std::string Bucket::label(std::string_view key) const {
  return fmt::format("s3://{}/{}", name_, percent_encode(key, "/ =+,:@()"));
}

std::string Bucket::region() {
  const std::lock_guard lock(mutex_);
  return region_;
}

Result<void> Bucket::call(const Call& call, HttpReply& reply, const std::stop_token& stop) {
  constexpr unsigned corrections = 2;  // One of the region, and one of the credentials.
  const std::string body_sha256 = sha256_hex(call.body);
  for (std::uint64_t attempts = 1;; ++attempts) {
    Result<void> outcome = attempt(call, body_sha256, reply, stop, corrections);
    if (outcome || outcome.error().code != ErrorCode::unavailable || call.hurried) {
      return outcome;
    }
    if (attempts >= settings_.max_attempts) {
      return fail(ErrorCode::unavailable, "{} (attempt {} of {})", outcome.error().message,
                  attempts, attempts);
    }
    rest(backoff(attempts), stop);
  }
}

Result<void> Bucket::attempt(const Call& call, std::string_view body_sha256, HttpReply& reply,
                             const std::stop_token& stop, unsigned corrections_left) {
  const std::string assumed_region = region();
  HttpRequest request{
      .method = call.method,
      .url = settings_.url_of({name_, call.key}, assumed_region),
      .query = encode_query(call.query),
      .headers = call.headers,
      .body = call.body,
      .max_reply_bytes = call.max_reply_bytes,
      .patience = call.hurried ? std::min(settings_.stall_timeout, 3s) : settings_.stall_timeout};
  Credentials credentials;
  if (!settings_.anonymous) {
    COBBLE_ASSIGN(credentials, credentials_.get(stop));
    sign(request, body_sha256, credentials, assumed_region, SystemClock().now());
  }
  COBBLE_TRY(http_.send(request, reply, stop));
  const bool succeeded = reply.status / 100 == 2;
  Result<void> accepted = succeeded && call.accept ? call.accept(reply) : Result<void>();
  if (succeeded && accepted) {
    return {};
  }
  const Refusal refusal = Refusal::of(reply);
  if (succeeded && refusal.code.empty()) {
    return accepted;
  }
  // A redirect's Location is never followed: the request goes to a host that we work out.
  const bool moved = is_region(refusal.region) && refusal.region != assumed_region;
  if (moved) {
    const std::lock_guard lock(mutex_);
    region_ = refusal.region;
  } else if (blames_credentials(refusal)) {
    credentials_.reject(credentials);
  }
  if ((moved || blames_credentials(refusal)) && corrections_left > 0) {
    return attempt(call, body_sha256, reply, stop, corrections_left - 1);
  }
  return refusal.error({credentials.secret, credentials.session_token});
}

}  // namespace cobble::s3

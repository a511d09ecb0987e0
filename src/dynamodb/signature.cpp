#include "dynamodb/signature.hpp"

#include "base/ascii.hpp"
#include "base/errors.hpp"
#include "base/split.hpp"
#include "base/time_text.hpp"

#include <openssl/crypto.h>

namespace cobble::dynamodb {
namespace {

/// For so long, one who has seen a request can repeat it.
constexpr std::chrono::minutes most_skew(15);

Error bad_signature(std::string_view why) { return fail(ErrorCode::forbidden, "{}", why); }

std::string_view header(const s3::Fields& headers, std::string_view name) {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

std::string_view parameter(std::string_view authorization, std::string_view name) {
  for (const std::string_view part : split(authorization.substr(s3::algorithm.size()), ',')) {
    if (trim(part).starts_with(name)) {
      return trim(part).substr(name.size());
    }
  }
  return {};
}

}  // namespace

Result<void> check_signature(const s3::Fields& headers, std::string_view body,
                             std::span<const std::string_view> secrets, Time now) {
  const std::string_view authorization = header(headers, "authorization");
  if (!authorization.starts_with(s3::algorithm)) {
    return fail(ErrorCode::unauthorized,
                "this server needs a signature, with its token as the secret access key");
  }
  const std::string_view credential = parameter(authorization, "Credential=");
  const std::string_view scope = credential.substr(credential.find('/') + 1);
  const std::string_view time = header(headers, "x-amz-date");
  const auto parts = split(scope, '/');
  const auto signed_at = parse_time(time, "%Y%m%dT%H%M%SZ");
  if (!signed_at || parts.size() != 4 || parts[0] != time.substr(0, 8) || parts[2] != "dynamodb") {
    return bad_signature("the signature needs an X-Amz-Date, and a scope of that day for dynamodb");
  }
  if (std::chrono::abs(*signed_at - now) > most_skew) {
    return fail(ErrorCode::forbidden,
                "Signature expired: {} is more than {} minutes from this server's time, {}",
                quote(time), most_skew.count(), time_text(now));
  }
  s3::Fields covered;
  for (const std::string_view name : split(parameter(authorization, "SignedHeaders="), ';')) {
    covered.emplace(name, header(headers, name));
  }
  if (!covered.contains("host") || !covered.contains("x-amz-target")) {
    return bad_signature("the signature must cover the headers Host and X-Amz-Target");
  }
  const std::string body_sha256 = s3::sha256_hex(body);
  const std::string_view given = parameter(authorization, "Signature=");
  for (const std::string_view secret : secrets) {
    const std::string right =
        s3::signature({"POST", "/", "", covered, body_sha256}, time, scope, secret);
    if (given.size() == right.size() &&
        ::CRYPTO_memcmp(given.data(), right.data(), right.size()) == 0) {
      return {};
    }
  }
  return bad_signature(
      "the signature does not match; the secret access key is this server's token");
}

}  // namespace cobble::dynamodb

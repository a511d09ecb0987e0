// AWS Signature Version 4.
#pragma once

#include "base/clock.hpp"
#include "objects/s3/http.hpp"

#include <optional>
#include <string>
#include <string_view>

namespace cobble::s3 {

struct Credentials {
  std::string key_id{};
  std::string secret{};
  std::string session_token{};
  std::optional<Time> expires{};
};

/// Encodes all but letters, digits, "-_.~" and the characters in `kept`.
std::string percent_encode(std::string_view bytes, std::string_view kept = "");
/// In the one spelling that a signature allows.
std::string encode_query(const Fields& parameters);

std::string sha256_hex(std::string_view bytes);

inline constexpr std::string_view algorithm = "AWS4-HMAC-SHA256";

struct Signed {
  std::string_view method;
  std::string_view path;
  std::string_view query;
  const Fields& headers;  ///< With names in lower case.
  std::string_view body_sha256;
};

/// `scope` is day/region/service/aws4_request.
std::string signature(const Signed& what, std::string_view time, std::string_view scope,
                      std::string_view secret);

/// For S3: adds the signature and the headers that it needs. It covers every header of the request,
/// and through `body_sha256` the body, so the server refuses one that was damaged on its way.
void sign(HttpRequest& request, std::string_view body_sha256, const Credentials& credentials,
          std::string_view region, Time now);

}  // namespace cobble::s3

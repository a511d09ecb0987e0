#include "objects/s3/signer.hpp"

#include "base/ascii.hpp"
#include "base/hash.hpp"
#include "base/split.hpp"
#include "base/text.hpp"

#include <fmt/format.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <ctime>

namespace cobble::s3 {
namespace {

std::string names_of(const Fields& headers) {
  std::string names;
  for (const auto& [name, value] : headers) {
    names.append(names.empty() ? "" : ";").append(name);
  }
  return names;
}

std::string hmac(std::string_view key, std::string_view text) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  ::HMAC(::EVP_sha256(), key.data(), static_cast<int>(key.size()),
         reinterpret_cast<const unsigned char*>(text.data()), text.size(),
         reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return digest;
}

std::string timestamp(Time time) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(time);
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  return fmt::format("{:04}{:02}{:02}T{:02}{:02}{:02}Z", parts.tm_year + 1900, parts.tm_mon + 1,
                     parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec);
}

std::string with_single_spaces(std::string_view value) {
  std::string text(trim(value));
  const auto both_spaces = [](char left, char right) { return left == ' ' && right == ' '; };
  text.erase(std::unique(text.begin(), text.end(), both_spaces), text.end());
  return text;
}

}  // namespace

std::string percent_encode(std::string_view bytes, std::string_view kept) {
  constexpr std::string_view unreserved = "-_.~";
  std::string text;
  for (const char letter : bytes) {
    if (is_letter_or_digit(letter) || unreserved.contains(letter) || kept.contains(letter)) {
      text += letter;
    } else {
      text += fmt::format("%{:02X}", static_cast<unsigned char>(letter));
    }
  }
  return text;
}

std::string encode_query(const Fields& parameters) {
  Fields encoded;  // They are sorted as encoded.
  for (const auto& [name, value] : parameters) {
    encoded.emplace(percent_encode(name), percent_encode(value));
  }
  std::string query;
  for (const auto& [name, value] : encoded) {
    query += fmt::format("{}{}={}", query.empty() ? "" : "&", name, value);
  }
  return query;
}

std::string sha256_hex(std::string_view bytes) {
  const auto digest = sha256(bytes);
  return to_hex({digest.data(), digest.size()});
}

std::string signature(const Signed& what, std::string_view time, std::string_view scope,
                      std::string_view secret) {
  std::string lines;
  for (const auto& [name, value] : what.headers) {
    lines += fmt::format("{}:{}\n", name, with_single_spaces(value));
  }
  const std::string canonical =
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", what.method, what.path, what.query, lines,
                  names_of(what.headers), what.body_sha256);
  std::string key = std::string("AWS4").append(secret);
  for (const std::string_view part : split(scope, '/')) {
    key = hmac(key, part);
  }
  return to_hex(
      hmac(key, fmt::format("{}\n{}\n{}\n{}", algorithm, time, scope, sha256_hex(canonical))));
}

void sign(HttpRequest& request, std::string_view body_sha256, const Credentials& credentials,
          std::string_view region, Time now) {
  const std::string time = timestamp(now);
  const std::string_view day = std::string_view(time).substr(0, time.find('T'));
  Fields& headers = request.headers;
  headers["host"] = request.url.authority;
  headers["x-amz-date"] = time;
  headers["x-amz-content-sha256"] = body_sha256;
  if (!credentials.session_token.empty()) {
    headers["x-amz-security-token"] = credentials.session_token;
  }

  const std::string scope = fmt::format("{}/{}/s3/aws4_request", day, region);
  const Signed what{request.method, request.url.path, request.query, headers, body_sha256};
  headers["authorization"] = fmt::format("{} Credential={}/{}, SignedHeaders={}, Signature={}",
                                         algorithm, credentials.key_id, scope, names_of(headers),
                                         signature(what, time, scope, credentials.secret));
}

}  // namespace cobble::s3

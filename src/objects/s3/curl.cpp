#include "objects/s3/curl.hpp"

#include "base/errors.hpp"
#include "base/shared_library.hpp"

namespace cobble::s3 {
namespace {

Result<Curl> find_functions() {
  COBBLE_ASSIGN(const auto library, SharedLibrary::open({"libcurl.so.4", "libcurl-gnutls.so.4"}));
  Curl curl;
#define COBBLE_CURL_FIND(name) COBBLE_TRY(library.find("curl_" #name, curl.name));
  COBBLE_CURL_FUNCTIONS(COBBLE_CURL_FIND)
#undef COBBLE_CURL_FIND
  if (const CURLcode code = curl.global_init(CURL_GLOBAL_DEFAULT); code != CURLE_OK) {
    return fail(ErrorCode::io, "{}", curl.easy_strerror(code));
  }
  return curl;
}

}  // namespace

const Result<Curl>& load_curl() {
  static const Result<Curl> loaded = [] {
    Result<Curl> curl = find_functions();
    return curl ? curl : curl.error().within("S3 needs libcurl 7.66 or later (Debian's libcurl4)");
  }();
  return loaded;
}

}  // namespace cobble::s3

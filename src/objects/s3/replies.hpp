// What the XML replies of S3 and STS say.
#pragma once

#include "objects/s3/http.hpp"

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace cobble::s3 {

/// The text of each child of the element at `path`, such as "Error". If there is no such element
/// it fails with `unavailable`: a 200 can hold an error, or be cut short.
Result<Fields> read_element(std::string_view xml, const char* path);

/// Why a service said no.
struct Refusal {
  static Refusal of(const HttpReply& reply);
  /// `unavailable` if it may pass. Should the service repeat any of `secrets`, they are left out.
  [[nodiscard]] Error error(std::initializer_list<std::string_view> secrets) const;

  long status = 0;
  std::string code{};
  std::string message{};
  std::string region{};  ///< Where the bucket is, if the reply says.
};

struct ListPage {
  static Result<ListPage> parse(std::string_view xml);

  struct Object {
    std::string key;
    std::uint64_t size;
  };
  std::vector<Object> objects{};
  std::string next_token{};  ///< Empty on the last page.
};

/// The body that completes a multipart upload.
std::string list_of_parts(const std::vector<std::string>& etags);

}  // namespace cobble::s3

// Where S3 is and how to talk to it, from the standard AWS variables and files (docs/s3.md).
#pragma once

#include "objects/s3/http.hpp"

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cobble::s3 {

/// s3://bucket/key. The key is taken byte for byte, and may be empty.
struct Address {
  static Result<Address> parse(std::string_view location);

  std::string bucket{};
  std::string key{};
};

/// The environment, and the chosen profile of the configuration and credentials files.
struct Configuration {
  /// The variables of this process that concern S3.
  static Fields process_variables();
  /// Reads the files that `variables` lead to.
  static Result<Configuration> load(Fields variables);

  /// The first of these variables that is set, or else the profile's `setting`.
  [[nodiscard]] std::string get(std::initializer_list<std::string_view> names,
                                std::string_view setting = {}) const;
  [[nodiscard]] bool is_true(std::string_view name) const;

  Fields variables{};
  std::string profile_name{};
  Fields profile{};
};

struct Settings {
  static Result<Settings> from(const Configuration& configuration);

  /// The bucket may prove to be in another region than `region`.
  [[nodiscard]] Url url_of(const Address& address, std::string_view bucket_region) const;
  [[nodiscard]] Url sts_url() const;

  std::string region = "us-east-1";
  std::optional<Url> endpoint{};
  std::optional<Url> sts_endpoint{};
  std::string ca_bundle{};
  bool anonymous = false;
  std::uint64_t max_attempts = 8;
  std::chrono::seconds stall_timeout{20};
};

/// A region becomes part of a host name, so one that a reply names must be checked.
bool is_region(std::string_view name);

/// Nothing unless `text` is all digits.
std::optional<std::uint64_t> parse_number(std::string_view text);

/// A file of settings, or one that holds a token.
Result<std::string> read_small_file(const std::string& path);

}  // namespace cobble::s3

// What every test includes: Catch2 of either major version, and checks of a `Result`.
#pragma once

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <cobble/result.hpp>

#include <filesystem>
#include <string>
#include <string_view>

namespace cobble::test {

/// "ok", or "<code>: <message>".
template <typename T>
std::string outcome(const Result<T>& result) {
  return result ? "ok"
                : std::string(to_string(result.error().code)) + ": " + result.error().message;
}

/// Fails the test unless `result` is an error with this code, whose message has these words.
template <typename T>
void check_error(const Result<T>& result, ErrorCode code, std::string_view words = {}) {
  INFO(outcome(result) << "\nwanted " << to_string(code) << " with: " << words);
  REQUIRE_FALSE(result.ok());
  CHECK(result.error().code == code);
  CHECK(result.error().message.contains(words));
}

/// A new directory, removed with this object.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

/// Makes the file's directory too.
void write_file(const std::filesystem::path& path, std::string_view bytes);
std::string read_file(const std::filesystem::path& path);

/// Bytes that do not compress, the same for the same seed.
std::string random_bytes(std::size_t size, std::uint64_t seed);

}  // namespace cobble::test

// Errors as values. No call of the library throws, except `Result::value()` on an error.
#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace cobble {

/// Codes and their names are stable; messages may change.
enum class ErrorCode : std::uint8_t {
  // Change the request.
  invalid_argument,
  invalid_json,
  invalid_key,
  invalid_value,
  duplicate_key,  ///< One import gave a key two different values.
  too_large,      ///< The message quotes the limit.
  unauthorized,
  forbidden,
  not_found,  ///< A file, an upload or a route.
  method_not_allowed,
  key_not_found,  ///< Only where a protocol cannot say "missing" otherwise.
  table_not_found,
  table_exists,
  conflict,  ///< The table's settings or versions are not what the request assumed.
  // Retry later.
  locked,  ///< Another process owns the data directory.
  unavailable,
  overloaded,
  timed_out,
  lagging,  ///< The replica has yet to apply the write that the read must show.
  cancelled,
  // Tend the machine.
  corrupt,
  unsupported_format,  ///< Written by a later release.
  disk_full,
  io,  ///< A write may or may not have landed.
  internal,
};

/// The code as HTTP replies spell it, such as "table_not_found".
std::string_view to_string(ErrorCode code);
std::optional<ErrorCode> parse_error_code(std::string_view name);

struct Error {
  ErrorCode code = ErrorCode::internal;
  std::string message;

  /// The same error, with "`context`: " before its message.
  [[nodiscard]] Error within(std::string_view context) const;
};

/// What `Result::value()` throws in place of returning a value that it does not hold.
class Exception : public std::runtime_error {
 public:
  explicit Exception(const Error& error) : std::runtime_error(error.message), code_(error.code) {}
  [[nodiscard]] ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

namespace detail {

/// The `Error` inside a `Result`. Its members are out of line and cold, so each error path in a
/// caller compiles to one call instead of an inlined string copy or destructor.
struct StoredError : Error {
  [[gnu::cold]] explicit StoredError(const Error& error);
  [[gnu::cold]] explicit StoredError(Error&& error) noexcept;
  [[gnu::cold]] StoredError(const StoredError& other);
  [[gnu::cold]] StoredError(StoredError&& other) noexcept;
  [[gnu::cold]] StoredError& operator=(const StoredError& other);
  [[gnu::cold]] StoredError& operator=(StoredError&& other) noexcept;
  [[gnu::cold]] ~StoredError();
};

[[noreturn]] void throw_exception(const Error& error);
[[noreturn]] void throw_missing_error();

}  // namespace detail

/// A `T` or an `Error`. Unlike those of `std::expected`, its accessors are all checked, and it
/// converts from an `Error` implicitly.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::in_place, std::move(value)) {}
  Result(const Error& error) : state_(std::unexpect, error) {}
  Result(Error&& error) : state_(std::unexpect, std::move(error)) {}

  [[nodiscard]] bool ok() const { return state_.has_value(); }
  explicit operator bool() const { return ok(); }

  T& value() & { return get_value(); }
  [[nodiscard]] const T& value() const& { return get_value(); }
  T value() && { return std::move(get_value()); }
  T& operator*() & { return value(); }
  const T& operator*() const& { return value(); }
  T operator*() && { return std::move(*this).value(); }
  T* operator->() { return &value(); }
  const T* operator->() const { return &value(); }

  /// Throws `std::logic_error` if `ok()`.
  [[nodiscard]] const Error& error() const {
    if (ok()) {
      detail::throw_missing_error();
    }
    return state_.error();
  }

 private:
  auto& get_value(this auto& self) {
    if (!self.ok()) {
      detail::throw_exception(self.state_.error());
    }
    return *self.state_;
  }

  std::expected<T, detail::StoredError> state_;
};

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(const Error& error) : state_(std::unexpect, error) {}
  Result(Error&& error) : state_(std::unexpect, std::move(error)) {}

  [[nodiscard]] bool ok() const { return state_.has_value(); }
  explicit operator bool() const { return ok(); }

  void value() const {
    if (!ok()) {
      detail::throw_exception(state_.error());
    }
  }
  /// Throws `std::logic_error` if `ok()`.
  [[nodiscard]] const Error& error() const {
    if (ok()) {
      detail::throw_missing_error();
    }
    return state_.error();
  }

 private:
  std::expected<void, detail::StoredError> state_;
};

}  // namespace cobble

/// Returns the error of a `Result`, if it holds one, from the enclosing function.
#define COBBLE_TRY(...) COBBLE_TRY_VIA(COBBLE_JOIN(cobble_result_, __COUNTER__), __VA_ARGS__)

/// `COBBLE_ASSIGN(auto file, open(path));` takes the value of a `Result`, or returns its error.
#define COBBLE_ASSIGN(target, ...) \
  COBBLE_ASSIGN_VIA(COBBLE_JOIN(cobble_result_, __COUNTER__), target, __VA_ARGS__)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are declarations.
#define COBBLE_TRY_VIA(result, ...)                         \
  do {                                                      \
    if (const auto& result = (__VA_ARGS__); !result.ok()) { \
      return result.error();                                \
    }                                                       \
  } while (false)
#define COBBLE_ASSIGN_VIA(result, target, ...) \
  auto result = (__VA_ARGS__);                 \
  if (!result.ok()) {                          \
    return result.error();                     \
  }                                            \
  target = std::move(result).value()
// NOLINTEND(bugprone-macro-parentheses)
#define COBBLE_JOIN(left, right) COBBLE_JOIN_EXPANDED(left, right)
#define COBBLE_JOIN_EXPANDED(left, right) left##right

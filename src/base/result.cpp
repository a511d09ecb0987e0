// The out-of-line error paths of `Result`.
#include <cobble/result.hpp>

namespace cobble::detail {

StoredError::StoredError(const Error& error) : Error(error) {}
StoredError::StoredError(Error&& error) noexcept : Error(std::move(error)) {}
StoredError::StoredError(const StoredError& other) = default;
StoredError::StoredError(StoredError&& other) noexcept = default;
StoredError& StoredError::operator=(const StoredError& other) = default;
StoredError& StoredError::operator=(StoredError&& other) noexcept = default;
StoredError::~StoredError() = default;

void throw_exception(const Error& error) { throw Exception(error); }

void throw_missing_error() {
  throw std::logic_error("error() was called on a Result that holds a value");
}

}  // namespace cobble::detail

// Writes an object: in one request if it is small, and otherwise in parts, several at a time.
#pragma once

#include "objects/s3/bucket.hpp"

#include <cstdint>
#include <functional>

namespace cobble::s3 {

/// Gives `count` bytes from `offset`. It is called from several threads.
using ReadPart = std::function<Result<std::string>(std::uint64_t offset, std::size_t count)>;

/// After a failure it aborts what it began, since abandoned parts are billed.
Result<void> upload(Bucket& bucket, const std::string& key, std::uint64_t size,
                    const ReadPart& read, const std::stop_token& stop);

}  // namespace cobble::s3

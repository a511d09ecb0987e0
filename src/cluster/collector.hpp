// The duty of clearing away what a cluster no longer needs.
#pragma once

#include "log/truth.hpp"

namespace cobble {

/// An object that no commit has named after this long never will be.
inline constexpr std::chrono::hours orphan_age(72);

/// Drops expired versions and idle uploads, trims the logs, and deletes garbage.
Result<void> collect(const Truth& truth, const Fence& fence);
/// Lists the object store, and makes garbage of what writers left there when they failed.
Result<void> find_orphans(const Truth& truth, const Fence& fence);

}  // namespace cobble

// Reads every checksum of a store.
#pragma once

#include <cobble/status.hpp>

#include "log/parts.hpp"

namespace cobble {

/// Damaged files are also reported to the replica, so that they are fetched again.
Result<VerifyReport> verify_store(const Parts& parts);

}  // namespace cobble

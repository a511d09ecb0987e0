// Checking a request's AWS signature.
#pragma once

#include "objects/s3/signer.hpp"

#include <span>

namespace cobble::dynamodb {

/// Of a POST to "/". It fails with `unauthorized` if there is none, and otherwise with `forbidden`.
Result<void> check_signature(const s3::Fields& headers, std::string_view body,
                             std::span<const std::string_view> secrets, Time now);

}  // namespace cobble::dynamodb

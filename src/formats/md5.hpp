// MD5, with which DynamoDB's manifests describe their files.
#pragma once

#include "formats/byte_stream.hpp"

#include <memory>
#include <string>

namespace cobble {

/// Passes `stream` on, and fails at its end unless its MD5 is `expected`, in base64 or hex.
/// `claim` says in the error where that comes from.
std::unique_ptr<ByteStream> checking_md5(std::unique_ptr<ByteStream> stream, std::string expected,
                                         std::string label,
                                         std::string_view claim = "the export lists");

}  // namespace cobble

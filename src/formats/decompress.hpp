// gzip and zstd, recognised by their first bytes.
#pragma once

#include "formats/byte_stream.hpp"

#include <memory>
#include <string>

namespace cobble {

/// The plain bytes of `stored`, which must outlive the result. Members and frames are joined; one
/// that is cut short or damaged is `corrupt`. `label` names the file in errors.
Result<std::unique_ptr<ByteStream>> decompressed(ByteStream& stored, std::string label);

}  // namespace cobble

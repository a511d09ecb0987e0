// Reads an object in ranges, several at a time, all of one version of it.
#pragma once

#include "objects/folder.hpp"
#include "objects/s3/bucket.hpp"

namespace cobble::s3 {

/// Returns once the first range has arrived. The stream keeps a reference to `bucket`.
Result<std::unique_ptr<PieceStream>> download(Bucket& bucket, std::string key,
                                              const std::stop_token& stop);

}  // namespace cobble::s3

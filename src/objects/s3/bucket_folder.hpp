// A `Folder` in S3.
#pragma once

#include "objects/folder.hpp"

namespace cobble::s3 {

/// `location` is s3://bucket or s3://bucket/prefix. It lists in byte order of the names.
Result<std::unique_ptr<Folder>> open_bucket_folder(std::string_view location, FileSystem& files,
                                                   std::stop_token stop);

}  // namespace cobble::s3

// Objects and prefixes in S3.
#pragma once

#include "formats/storage.hpp"

namespace cobble {

/// For the bucket of `source`. A prefix is whole parts of keys: "s3://b/day" is not "s3://b/day2".
Result<std::shared_ptr<Storage>> s3_storage(std::string_view source, std::stop_token stop);

}  // namespace cobble

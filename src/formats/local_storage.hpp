// Files, directories, pipes and standard input.
#pragma once

#include "formats/storage.hpp"

namespace cobble {

/// May refuse a file once it is open.
using OpenCheck = std::function<Result<void>(const StoredFile& file, int descriptor)>;

/// Inside a directory it follows links to files but not links to directories, so it cannot loop.
std::shared_ptr<Storage> local_storage(std::stop_token stop, OpenCheck check);

}  // namespace cobble

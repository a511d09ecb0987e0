// The object store of a data directory.
#pragma once

#include "objects/object_store.hpp"

#include <stop_token>

namespace cobble {

/// Objects are always linked in `data`/objects. With a `location` they are kept there too, and the
/// directory remembers it: an empty one means the same as before, and another one is refused.
/// Only the first use of a location reaches out to it. `stop` ends the transfers under way.
Result<std::unique_ptr<ObjectStore>> open_stand_alone_objects(FileSystem& files, const Path& data,
                                                              std::string_view location,
                                                              const std::stop_token& stop);

}  // namespace cobble

// The `files` format: each file is one value, byte for byte.
#pragma once

#include "formats/format.hpp"

namespace cobble {

std::unique_ptr<Format> files_format(ChunkSink& chunks);

}  // namespace cobble

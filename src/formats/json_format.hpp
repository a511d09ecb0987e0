// The `json` format, which includes Cobble's own exports.
#pragma once

#include "formats/format.hpp"

namespace cobble {

std::unique_ptr<Format> json_format(const ImportOptions& options, ChunkSink& chunks);

}  // namespace cobble

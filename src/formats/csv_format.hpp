// The `csv` and `tsv` formats.
#pragma once

#include "formats/format.hpp"

namespace cobble {

/// Each file's header decides between `delimiters`, a literal whose first is the usual one.
std::unique_ptr<Format> csv_format(std::string_view delimiters, const ImportOptions& options,
                                   ChunkSink& chunks);

}  // namespace cobble

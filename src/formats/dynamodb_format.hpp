// The `dynamodb` format: the data files of full and incremental exports.
#pragma once

#include "formats/format.hpp"

namespace cobble {

Result<std::unique_ptr<Format>> dynamodb_format(const ImportOptions& options, ChunkSink& chunks);

}  // namespace cobble

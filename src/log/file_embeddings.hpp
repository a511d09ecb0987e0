// What a table learns from a batch file that was built elsewhere.
#pragma once

#include <cobble/table_options.hpp>

#include "disk/file_system.hpp"

namespace cobble {

/// `table.embeddings`, and those of the file's values. It reads nothing for a type that has none.
Result<Embeddings> file_embeddings(FileSystem& files, const Path& path, const TableOptions& table);

}  // namespace cobble

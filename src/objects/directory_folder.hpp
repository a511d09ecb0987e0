// A `Folder` on a file system.
#pragma once

#include "objects/folder.hpp"

namespace cobble {

Result<std::unique_ptr<Folder>> open_directory_folder(std::string_view directory, FileSystem& files,
                                                      std::stop_token stop);

std::unique_ptr<PieceStream> pieces_of(std::unique_ptr<ReadableFile> file,
                                       std::stop_token stop = {});

}  // namespace cobble

#include "objects/folder.hpp"

#include "base/ascii.hpp"
#include "base/errors.hpp"
#include "objects/directory_folder.hpp"
#include "objects/s3/bucket_folder.hpp"

namespace cobble {

Result<void> PieceStream::for_each(const std::function<Result<void>(std::string_view)>& take) {
  while (true) {
    COBBLE_ASSIGN(const std::string_view piece, next());
    if (piece.empty()) {
      return {};
    }
    COBBLE_TRY(take(piece));
  }
}

Result<std::string> Folder::read_string(std::string_view name, std::size_t max_bytes) {
  COBBLE_ASSIGN(const auto stream, open(name));
  std::string bytes;
  COBBLE_TRY(stream->for_each([&](std::string_view piece) -> Result<void> {
    if (bytes.size() + piece.size() > max_bytes) {
      return fail(ErrorCode::too_large, "{}/{} is over the limit of {} bytes", location(), name,
                  max_bytes);
    }
    bytes += piece;
    return {};
  }));
  return bytes;
}

bool is_url(std::string_view location) {
  const std::size_t end = location.find("://");
  return end != std::string_view::npos && end > 0 &&
         std::ranges::all_of(location.substr(0, end), is_letter_or_digit);
}

Result<std::unique_ptr<Folder>> open_folder(std::string_view location, FileSystem& files,
                                            std::stop_token stop) {
  return is_url(location) ? s3::open_bucket_folder(location, files, std::move(stop))
                          : open_directory_folder(location, files, std::move(stop));
}

}  // namespace cobble

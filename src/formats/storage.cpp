#include "formats/storage.hpp"

#include "base/errors.hpp"
#include "base/text.hpp"
#include "formats/confined_storage.hpp"
#include "formats/local_storage.hpp"
#include "formats/s3_storage.hpp"
#include "objects/folder.hpp"

#include <algorithm>

namespace cobble {

std::string StoredFile::label() const {
  if (location == standard_input) {
    return "standard input";
  }
  const bool printable = is_utf8(location) && std::ranges::none_of(location, [](char letter) {
                           return static_cast<unsigned char>(letter) < ' ';
                         });
  return printable ? location : quote(location);
}

Result<StoredFile> Storage::find(const std::string& location) {
  StoredFile found;
  COBBLE_TRY(list(location, [&](const StoredFile& file) -> Result<void> {
    found = file;
    return {};
  }));
  if (found.location != location) {
    return fail(ErrorCode::not_found, "{} is not a file", quote(location));
  }
  return found;
}

Result<std::shared_ptr<Storage>> storage_for(std::string_view source, const ImportOptions& options,
                                             std::stop_token stop) {
  if (source.empty() || source.contains('\0')) {
    return fail(ErrorCode::invalid_argument, "{} is not the name of a source", quote(source));
  }
  std::shared_ptr<Storage> storage;
  if (is_url(source)) {
    COBBLE_ASSIGN(storage, s3_storage(source, std::move(stop)));
  } else {
    storage = local_storage(std::move(stop),
                            options.roots ? confining_check(*options.roots) : OpenCheck());
  }
  return options.roots ? confined(std::move(storage), *options.roots) : storage;
}

Error import_cancelled() {
  return fail(ErrorCode::cancelled, "the import was stopped, and changed nothing");
}

}  // namespace cobble

// Where the files of an import lie. A location is a source as the user wrote it, or such a source
// followed by "/" and a path below it.
#pragma once

#include <cobble/import.hpp>
#include <cobble/result.hpp>

#include "formats/byte_stream.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

namespace cobble {

inline constexpr std::string_view standard_input = "-";

struct StoredFile {
  std::string location{};
  /// The path below the directory that was listed; empty if the file itself was.
  std::string relative{};
  std::optional<std::uint64_t> size{};  ///< Unknown for a pipe.
  /// Empty, or why this entry of a directory has no bytes to read, such as "a dangling link".
  std::string_view obstacle{};

  /// The last part of its location.
  [[nodiscard]] std::string_view name() const {
    return std::string_view(location).substr(location.rfind('/') + 1);
  }
  /// The rest of it: empty, or ending in "/".
  [[nodiscard]] std::string directory() const {
    return location.substr(0, location.size() - name().size());
  }
  /// Its location, fit for a message.
  [[nodiscard]] std::string label() const;
};

using FileVisitor = std::function<Result<void>(const StoredFile& file)>;

/// Thread-safe. A location that does not exist is `not_found`.
class Storage {
 public:
  virtual ~Storage() = default;

  /// Visits the file at `location`, or every file below it in byte order of their paths.
  virtual Result<void> list(const std::string& location, const FileVisitor& visit) = 0;
  virtual Result<std::unique_ptr<ByteStream>> open(const StoredFile& file) = 0;

  /// The one file at `location`.
  Result<StoredFile> find(const std::string& location);
};

/// The storage that holds `source`, confined to `options.roots`. Once `stop` is requested, its
/// calls fail instead of waiting.
Result<std::shared_ptr<Storage>> storage_for(std::string_view source, const ImportOptions& options,
                                             std::stop_token stop);

/// What a call returns after a stop request.
Error import_cancelled();

}  // namespace cobble

// Named files in a directory or below an s3://bucket/prefix, behind one interface.
#pragma once

#include "disk/scratch.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

namespace cobble {

/// One file, front to back. Not thread-safe, and it must not outlive its folder.
class PieceStream {
 public:
  virtual ~PieceStream() = default;

  /// A view that lasts until the next call. Only the end is empty: a file that is cut short, or
  /// replaced meanwhile, gives an error.
  virtual Result<std::string_view> next() = 0;
  /// The MD5 of the whole file in hex, where it is known and nothing else guards the bytes.
  [[nodiscard]] virtual std::optional<std::string> md5() const { return {}; }

  Result<void> for_each(const std::function<Result<void>(std::string_view piece)>& take);
};

/// Thread-safe. A name is a relative path, with "/" between its parts; one that does not exist is
/// `not_found`. Errors name the file. Passing failures of the network are retried inside.
class Folder {
 public:
  virtual ~Folder() = default;

  /// An absolute path or an s3:// address, with no "/" at its end.
  [[nodiscard]] virtual std::string location() const = 0;

  /// A put replaces any file of that name, whole or not at all, and is durable after success.
  /// This one copies: the folder never shares a file with the caller.
  virtual Result<void> put_file(std::string_view name, const Path& file) = 0;
  virtual Result<void> put_string(std::string_view name, std::string_view bytes) = 0;
  /// Spares the copy where the file can be renamed into place.
  virtual Result<void> move_in(std::string_view name, ScratchPath file) {
    return put_file(name, file.path());
  }

  virtual Result<std::uint64_t> size_of(std::string_view name) = 0;
  virtual Result<std::unique_ptr<PieceStream>> open(std::string_view name) = 0;
  /// A longer file is `too_large`.
  Result<std::string> read_string(std::string_view name, std::size_t max_bytes);

  /// Visits every file below `below`, which is empty or ends in "/", by its whole name. If there
  /// is no such directory it visits none. In a directory, a put that is under way or was cut short
  /// shows as a file whose name ends in `partial_suffix`.
  using Visitor = std::function<Result<void>(std::string_view name, std::uint64_t size)>;
  virtual Result<void> list(std::string_view below, const Visitor& visit) = 0;
  /// Succeeds if there is none. Power loss may undo it.
  virtual Result<void> remove(std::string_view name) = 0;
};

inline constexpr std::string_view partial_suffix = ".partial";

/// Whether `location` has a scheme, as in s3://, and so is not a path.
bool is_url(std::string_view location);

/// Touches neither the disk nor the network: the first put makes the directory. All local files
/// are written through `files`. Once `stop` is requested, calls fail with `cancelled`.
Result<std::unique_ptr<Folder>> open_folder(std::string_view location, FileSystem& files,
                                            std::stop_token stop = {});

}  // namespace cobble

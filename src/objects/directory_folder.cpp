#include "objects/directory_folder.hpp"

#include <cobble/limits.hpp>

#include "base/errors.hpp"
#include "base/random.hpp"

#include <algorithm>
#include <tuple>

namespace cobble {
namespace {

/// Small enough to stay in the processor's cache between reading and writing.
constexpr std::size_t piece_bytes = 256 * kibibyte;
constexpr std::uint64_t writeback_bytes = 4 * mebibyte;

class FileStream final : public PieceStream {
 public:
  FileStream(std::unique_ptr<ReadableFile> file, std::stop_token stop)
      : file_(std::move(file)), stop_(std::move(stop)) {}

  Result<std::string_view> next() override {
    if (stop_.stop_requested()) {
      return fail(ErrorCode::cancelled, "stopped while reading {}", file_->path().string());
    }
    piece_.resize(std::min<std::uint64_t>(piece_bytes, file_->size() - offset_));
    COBBLE_TRY(file_->read(offset_, piece_, piece_.size()));
    offset_ += piece_.size();
    return std::string_view(piece_);
  }

 private:
  std::unique_ptr<ReadableFile> file_;
  std::stop_token stop_;
  std::uint64_t offset_ = 0;
  std::string piece_;
};

class DirectoryFolder final : public Folder {
 public:
  DirectoryFolder(Path directory, FileSystem& files, std::stop_token stop)
      : directory_(std::move(directory)), files_(files), stop_(std::move(stop)) {}

  [[nodiscard]] std::string location() const override { return directory_; }

  Result<void> put_file(std::string_view name, const Path& file) override {
    COBBLE_ASSIGN(const auto source, stream_of(file));
    return put(name, [&](WritableFile& copy) {
      std::uint64_t unflushed = 0;
      return source->for_each([&](std::string_view piece) {
        if (unflushed += piece.size(); unflushed >= writeback_bytes) {
          copy.start_writeback();
          unflushed = 0;
        }
        return copy.append(piece);
      });
    });
  }

  Result<void> put_string(std::string_view name, std::string_view bytes) override {
    return put(name, [&](WritableFile& file) { return file.append(bytes); });
  }

  Result<void> move_in(std::string_view name, ScratchPath file) override {
    if (!file.path().native().starts_with((directory_ / "").native())) {
      return put_file(name, file.path());  // It may be on another file system.
    }
    COBBLE_ASSIGN(const Path target, make_place_for(name));
    COBBLE_ASSIGN(const auto written, files_.open_to_append(file.path()));
    return publish(*written, file.path(), target);
  }

  Result<std::uint64_t> size_of(std::string_view name) override {
    COBBLE_ASSIGN(const Path path, path_of(name));
    COBBLE_ASSIGN(const auto file, files_.open(path, ReadMode::buffered));
    return file->size();
  }

  Result<std::unique_ptr<PieceStream>> open(std::string_view name) override {
    COBBLE_ASSIGN(const Path path, path_of(name));
    return stream_of(path);
  }

  Result<void> list(std::string_view below, const Visitor& visit) override {
    auto names = files_.list(directory_ / below);
    if (!names) {
      return names.error().code == ErrorCode::not_found ? Result<void>() : names.error();
    }
    std::ranges::sort(*names);
    for (const std::string& last_part : *names) {
      const std::string name = std::string(below) + last_part;
      std::error_code error;
      const std::filesystem::directory_entry entry(directory_ / name, error);
      if (!entry.is_symlink(error) && entry.is_directory(error)) {
        COBBLE_TRY(list(name + '/', visit));
      } else if (entry.is_regular_file(error)) {
        const std::uint64_t size = entry.file_size(error);
        COBBLE_TRY(error ? Result<void>() : visit(name, size));
      }
      if (error && error != std::errc::no_such_file_or_directory) {  // Else removed meanwhile.
        return system_error(error.value(), "cannot examine " + entry.path().string());
      }
    }
    return {};
  }

  Result<void> remove(std::string_view name) override {
    COBBLE_ASSIGN(const Path path, path_of(name));
    return files_.remove(path);
  }

 private:
  /// Names come from manifests too, and must not lead out of the directory.
  Result<Path> path_of(std::string_view name) const {
    if (stop_.stop_requested()) {
      return fail(ErrorCode::cancelled, "stopped while working in {}", location());
    }
    const Path relative(name);
    if (name.empty() || relative.is_absolute() || name.contains('\0') ||
        std::ranges::any_of(relative, [](const Path& part) {
          return part.empty() || part == "." || part == "..";
        })) {
      return fail(ErrorCode::invalid_argument, "{} is not the name of a file in {}", quote(name),
                  location());
    }
    return directory_ / relative;
  }

  Result<Path> make_place_for(std::string_view name) const {
    COBBLE_ASSIGN(Path path, path_of(name));
    COBBLE_TRY(files_.create_directories(path.parent_path()));
    return path;
  }

  Result<std::unique_ptr<PieceStream>> stream_of(const Path& path) const {
    COBBLE_ASSIGN(auto file, files_.open(path, ReadMode::buffered));
    return pieces_of(std::move(file), stop_);
  }

  Result<void> put(std::string_view name, const std::function<Result<void>(WritableFile&)>& fill) {
    COBBLE_ASSIGN(const Path target, make_place_for(name));
    const Path partial = target.parent_path() / fmt::format(".{}{}", random_name(), partial_suffix);
    COBBLE_ASSIGN(const auto file, files_.create(partial));
    Result<void> outcome = fill(*file);
    outcome = outcome ? publish(*file, partial, target) : outcome;
    if (!outcome) {
      std::ignore = files_.remove(partial);
    }
    return outcome;
  }

  Result<void> publish(WritableFile& file, const Path& written, const Path& target) {
    COBBLE_TRY(file.sync());  // Contents first, or a crash could name an empty file.
    COBBLE_TRY(files_.rename(written, target));
    return files_.sync_directory(target.parent_path());
  }

  Path directory_;
  FileSystem& files_;
  std::stop_token stop_;
};

}  // namespace

Result<std::unique_ptr<Folder>> open_directory_folder(std::string_view directory, FileSystem& files,
                                                      std::stop_token stop) {
  std::error_code error;
  Path path = std::filesystem::absolute(directory, error);  // The host may change directory.
  path = error ? path : std::filesystem::weakly_canonical(path, error);
  if (error || directory.contains('\0')) {
    return fail(ErrorCode::invalid_argument, "{} cannot be used as a directory: {}",
                quote(directory), error ? error.message() : "it holds a zero byte");
  }
  return {std::make_unique<DirectoryFolder>(path.has_filename() ? path : path.parent_path(), files,
                                            std::move(stop))};
}

std::unique_ptr<PieceStream> pieces_of(std::unique_ptr<ReadableFile> file, std::stop_token stop) {
  return std::make_unique<FileStream>(std::move(file), std::move(stop));
}

}  // namespace cobble

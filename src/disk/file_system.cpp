#include "disk/file_system.hpp"

#include "base/errors.hpp"
#include "base/mapping.hpp"
#include "disk/descriptor.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace cobble {
namespace {

Error path_error(int errno_value, std::string_view verb, const Path& path) {
  return system_error(errno_value, fmt::format("cannot {} {}", verb, path.string()));
}

Result<void> checked(int returned, std::string_view verb, const Path& path) {
  if (returned < 0) {
    return path_error(errno, verb, path);
  }
  return {};
}

Result<Descriptor> open_descriptor(const Path& path, int flags) {
  const int number = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  COBBLE_TRY(checked(number, "open", path));
  return Descriptor(number);
}

class RealReadableFile final : public ReadableFile {
 public:
  RealReadableFile(Path path, Descriptor descriptor, std::uint64_t size, std::size_t alignment)
      : path_(std::move(path)),
        descriptor_(std::move(descriptor)),
        size_(size),
        alignment_(alignment) {}

  [[nodiscard]] const Path& path() const override { return path_; }
  [[nodiscard]] std::uint64_t size() const override { return size_; }
  [[nodiscard]] std::size_t alignment() const override { return alignment_; }
  [[nodiscard]] int descriptor() const override { return descriptor_.number(); }

  Result<void> read(std::uint64_t offset, std::span<char> buffer,
                    std::size_t needed) const override {
    for (std::size_t done = 0; done < needed;) {
      const ssize_t count = ::pread(descriptor(), buffer.data() + done, buffer.size() - done,
                                    static_cast<off_t>(offset + done));
      COBBLE_ASSIGN(done, advance(count < 0 ? -errno : count, done, needed));
    }
    return {};
  }

 private:
  Path path_;
  Descriptor descriptor_;
  std::uint64_t size_;
  std::size_t alignment_;
};

class RealWritableFile final : public WritableFile {
 public:
  RealWritableFile(Path path, Descriptor descriptor)
      : path_(std::move(path)), descriptor_(std::move(descriptor)) {}

  Result<void> append(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t count = ::write(descriptor_.number(), bytes.data(), bytes.size());
      if (count < 0 && errno != EINTR) {
        return path_error(errno, "write", path_);
      }
      bytes.remove_prefix(std::max<ssize_t>(count, 0));
    }
    return {};
  }

  Result<void> append_blocks(std::string_view first, std::string_view second) override {
    // One huge page, so that the disk gets one segment instead of hundreds.
    thread_local const auto aligned = Mapping::create(most_direct_bytes);
    const int number = descriptor_.number();
    if (!aligned || ::fcntl(number, F_SETFL, O_APPEND | O_DIRECT) < 0) {
      return WritableFile::append_blocks(first, second);
    }
    char* const start = aligned->bytes().data();
    std::ranges::copy(second, std::ranges::copy(first, start).out);
    const std::string_view whole(start, first.size() + second.size());
    const ssize_t count = ::write(number, whole.data(), whole.size());
    if (count < 0 && errno != EINVAL && errno != EINTR) {
      return path_error(errno, "write", path_);
    }
    // What was refused, as for want of a larger alignment, goes the usual way.
    COBBLE_TRY(checked(::fcntl(number, F_SETFL, O_APPEND), "write", path_));
    return append(whole.substr(std::max<ssize_t>(count, 0)));
  }

  void start_writeback() override {
    ::sync_file_range(descriptor_.number(), 0, 0, SYNC_FILE_RANGE_WRITE);
  }

  Result<void> sync() override { return checked(::fdatasync(descriptor_.number()), "sync", path_); }

 private:
  Path path_;
  Descriptor descriptor_;
};

struct RealFileLock final : FileLock {
  explicit RealFileLock(Descriptor held) : descriptor(std::move(held)) {}
  Descriptor descriptor;
};

std::size_t direct_alignment([[maybe_unused]] const struct statx& status) {
#ifdef STATX_DIOALIGN
  if ((status.stx_mask & STATX_DIOALIGN) != 0 && status.stx_dio_offset_align != 0) {
    return std::max(status.stx_dio_offset_align, status.stx_dio_mem_align);
  }
#endif
  return 4096;
}

class RealFileSystem final : public FileSystem {
 public:
  Result<std::unique_ptr<WritableFile>> create(const Path& path) override {
    return open_writable(path, O_CREAT | O_EXCL);
  }

  Result<std::unique_ptr<WritableFile>> open_to_append(const Path& path) override {
    return open_writable(path, O_APPEND);
  }

  Result<std::unique_ptr<ReadableFile>> open(const Path& path, ReadMode mode) override {
    COBBLE_ASSIGN(Descriptor file, open_descriptor(path, O_RDONLY));
    struct statx status{};
    COBBLE_TRY(
        checked(::statx(file.number(), "", AT_EMPTY_PATH, STATX_SIZE | alignment_mask, &status),
                "examine", path));
    const bool direct = mode == ReadMode::direct && ::fcntl(file.number(), F_SETFL, O_DIRECT) == 0;
    return {std::make_unique<RealReadableFile>(path, std::move(file), status.stx_size,
                                               direct ? direct_alignment(status) : 1)};
  }

  Result<void> link(const Path& existing, const Path& added) override {
    return checked(::link(existing.c_str(), added.c_str()), "link", existing);
  }

  Result<void> rename(const Path& from, const Path& to) override {
    return checked(::rename(from.c_str(), to.c_str()), "rename", from);
  }

  Result<void> remove(const Path& path) override {
    std::error_code error;
    std::filesystem::remove_all(path, error);
    return error ? path_error(error.value(), "remove", path) : Result<void>();
  }

  Result<void> create_directories(const Path& path) override {
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored)) {
      return {};
    }
    const Path parent = path.has_parent_path() ? path.parent_path() : ".";
    COBBLE_TRY(create_directories(parent));
    if (::mkdir(path.c_str(), 0777) < 0) {
      const int cause = errno;
      if (!std::filesystem::is_directory(path, ignored)) {
        return path_error(cause, "make the directory", path);
      }
    }
    return sync_directory(parent);
  }

  Result<void> sync_directory(const Path& path) override {
    COBBLE_ASSIGN(const Descriptor directory, open_descriptor(path, O_RDONLY | O_DIRECTORY));
    return checked(::fsync(directory.number()), "sync", path);
  }

  Result<std::vector<std::string>> list(const Path& directory) override {
    std::vector<std::string> names;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory, error);
         !error && entry != std::filesystem::directory_iterator(); entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (error) {
      return path_error(error.value(), "list", directory);
    }
    return names;
  }

  bool exists(const Path& path) override { return ::access(path.c_str(), F_OK) == 0; }

  Result<std::uint64_t> free_bytes(const Path& directory) override {
    std::error_code error;
    const std::uint64_t available = std::filesystem::space(directory, error).available;
    if (error) {
      return path_error(error.value(), "find the free space in", directory);
    }
    return available;
  }

  Result<std::unique_ptr<FileLock>> lock(const Path& path) override {
    COBBLE_ASSIGN(Descriptor file, open_descriptor(path, O_RDWR | O_CREAT));
    if (::flock(file.number(), LOCK_EX | LOCK_NB) < 0) {
      return errno == EWOULDBLOCK ? fail(ErrorCode::locked, "{} is locked", path.string())
                                  : path_error(errno, "lock", path);
    }
    return {std::make_unique<RealFileLock>(std::move(file))};
  }

 private:
#ifdef STATX_DIOALIGN
  static constexpr unsigned alignment_mask = STATX_DIOALIGN;
#else
  static constexpr unsigned alignment_mask = 0;
#endif

  static Result<std::unique_ptr<WritableFile>> open_writable(const Path& path, int flags) {
    COBBLE_ASSIGN(Descriptor file, open_descriptor(path, O_WRONLY | flags));
    return {std::make_unique<RealWritableFile>(path, std::move(file))};
  }
};

}  // namespace

Result<std::string> ReadableFile::read_string(std::uint64_t offset, std::size_t bytes) const {
  std::string text(bytes, '\0');
  COBBLE_TRY(read(offset, text, bytes));
  return text;
}

void ReadableFile::leave_page_cache() const {
  ::posix_fadvise(descriptor(), 0, 0, POSIX_FADV_DONTNEED);
}

Result<std::size_t> ReadableFile::advance(std::int64_t returned, std::size_t done,
                                          std::size_t needed) const {
  if (returned == -EINTR || returned == -EAGAIN) {
    return done;
  }
  if (returned < 0) {
    const Error error = path_error(static_cast<int>(-returned), "read", path());
    return Error{returned == -EIO ? ErrorCode::corrupt : error.code,
                 error.message};  // A bad sector.
  }
  done += returned;
  // A direct read stops between blocks only at the end of the file.
  if (done < needed && (returned == 0 || done % alignment() != 0)) {
    return fail(ErrorCode::corrupt, "{} is cut short", path().string());
  }
  return done;
}

FileSystem& real_file_system() {
  static RealFileSystem files;
  return files;
}

}  // namespace cobble

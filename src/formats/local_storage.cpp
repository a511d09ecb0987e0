#include "formats/local_storage.hpp"

#include "base/errors.hpp"
#include "disk/descriptor.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <vector>

namespace cobble {
namespace {

Error unreadable(int errno_value, const StoredFile& file) {
  return system_error(errno_value, "cannot read " + file.label());
}

class LocalStream final : public ByteStream {
 public:
  LocalStream(Descriptor descriptor, StoredFile file, std::stop_token stop)
      : descriptor_(std::move(descriptor)), file_(std::move(file)), stop_(std::move(stop)) {}

  Result<std::size_t> read(std::span<char> buffer) override {
    while (!stop_.stop_requested()) {
      if (!file_.size && !pipe_is_ready()) {
        continue;
      }
      const ssize_t got = ::read(descriptor_.number(), buffer.data(), buffer.size());
      if (got >= 0) {
        return static_cast<std::size_t>(got);
      }
      if (errno != EINTR && errno != EAGAIN) {
        return unreadable(errno, file_);
      }
    }
    return import_cancelled();
  }

 private:
  /// Waits only briefly, so that a silent writer cannot hold up a stop request.
  [[nodiscard]] bool pipe_is_ready() const {
    pollfd wanted{.fd = descriptor_.number(), .events = POLLIN, .revents = 0};
    return ::poll(&wanted, 1, 100) > 0;
  }

  Descriptor descriptor_;
  StoredFile file_;
  std::stop_token stop_;
};

/// In byte order. Those of directories end in "/", which makes that the order of whole paths too.
Result<std::vector<std::string>> sorted_names(const std::string& directory) {
  std::vector<std::string> names;
  std::error_code error;
  std::filesystem::directory_iterator entry(directory, error);
  while (!error && entry != std::filesystem::directory_iterator()) {
    const bool descend = !entry->is_symlink(error) && entry->is_directory(error);
    names.push_back(entry->path().filename().string() + (descend ? "/" : ""));
    if (!error) {
      entry.increment(error);
    }
  }
  if (error) {
    return unreadable(error.value(), {.location = directory});
  }
  std::ranges::sort(names);
  return names;
}

Result<void> examine_entry(StoredFile& file) {
  struct stat status{};
  if (::stat(file.location.c_str(), &status) != 0) {
    if (errno != ENOENT && errno != ELOOP && errno != ENOTDIR) {
      return unreadable(errno, file);
    }
    file.obstacle = "a dangling link";
  } else if (S_ISREG(status.st_mode)) {
    file.size = status.st_size;
  } else {
    file.obstacle = S_ISDIR(status.st_mode) ? "a link to a directory" : "a pipe, socket or device";
  }
  return {};
}

class LocalStorage final : public Storage {
 public:
  LocalStorage(std::stop_token stop, OpenCheck check)
      : stop_(std::move(stop)), check_(std::move(check)) {}

  Result<void> list(const std::string& location, const FileVisitor& visit) override {
    StoredFile file{.location = location};
    const bool piped = location == standard_input;
    struct stat status{};
    if ((piped ? ::fstat(STDIN_FILENO, &status) : ::stat(location.c_str(), &status)) != 0) {
      return unreadable(errno, file);
    }
    if (S_ISDIR(status.st_mode) && !piped) {
      return walk(location.ends_with('/') ? location : location + '/', "", visit);
    }
    if (S_ISREG(status.st_mode)) {
      file.size = status.st_size;
    }
    return visit(file);
  }

  Result<std::unique_ptr<ByteStream>> open(const StoredFile& file) override {
    // Without O_NONBLOCK, opening a named pipe would wait for its writer.
    Descriptor descriptor(file.location == standard_input
                              ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : ::open(file.location.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (descriptor.number() < 0) {
      return unreadable(errno, file);
    }
    COBBLE_TRY(check_ ? check_(file, descriptor.number()) : Result<void>());
    ::posix_fadvise(descriptor.number(), 0, 0, POSIX_FADV_SEQUENTIAL);
    return {std::make_unique<LocalStream>(std::move(descriptor), file, stop_)};
  }

 private:
  Result<void> walk(const std::string& root, const std::string& below, const FileVisitor& visit) {
    COBBLE_ASSIGN(const auto names, sorted_names(root + below));
    for (const std::string& name : names) {
      if (stop_.stop_requested()) {
        return import_cancelled();
      }
      const std::string relative = below + name;
      if (name.ends_with('/')) {
        COBBLE_TRY(walk(root, relative, visit));
        continue;
      }
      StoredFile file{.location = root + relative, .relative = relative};
      COBBLE_TRY(examine_entry(file));
      COBBLE_TRY(visit(file));
    }
    return {};
  }

  std::stop_token stop_;
  OpenCheck check_;
};

}  // namespace

std::shared_ptr<Storage> local_storage(std::stop_token stop, OpenCheck check) {
  return std::make_shared<LocalStorage>(std::move(stop), std::move(check));
}

}  // namespace cobble

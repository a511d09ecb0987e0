#include "formats/confined_storage.hpp"

#include "base/errors.hpp"
#include "objects/folder.hpp"

#include <algorithm>
#include <vector>

namespace cobble {
namespace {

std::string with_slash(std::string location) {
  return location.ends_with('/') ? std::move(location) : std::move(location) + '/';
}

/// Where a location really is. Empty if that cannot be told.
std::string resolve(const std::string& location) {
  if (is_url(location)) {
    // In S3 these are ordinary parts of a key, but a proxy or another server may act on them.
    const std::string parts = with_slash(location);
    const bool plain = !parts.contains("/../") && !parts.contains("/./");
    return plain ? location : "";
  }
  std::error_code error;
  Path path = std::filesystem::absolute(location, error);
  // The first pass leaves a link that follows "absent/..".
  for (int pass = 0; pass < 2 && !error; ++pass) {
    path = std::filesystem::weakly_canonical(path, error);
  }
  return error || location == standard_input ? "" : path.string();
}

class Roots {
 public:
  explicit Roots(std::span<const std::string> roots) {
    for (const std::string& root : roots) {
      if (std::string real = resolve(root); !real.empty() && !real.ends_with("://")) {
        roots_.push_back(std::move(real));
      }
    }
  }

  /// A root with a final "/" holds itself as a prefix, but not the object of that name.
  [[nodiscard]] bool hold_source(const std::string& location) const {
    const std::string real = resolve(location);
    return !real.empty() && hold(with_slash(real));
  }
  [[nodiscard]] bool hold_file(const std::string& location) const {
    return hold(resolve(location));
  }

 private:
  [[nodiscard]] bool hold(const std::string& real) const {
    return std::ranges::any_of(roots_, [&](const std::string& root) {
      return real == root || real.starts_with(with_slash(root));
    });
  }

  std::vector<std::string> roots_;
};

Error outside(const StoredFile& file) {
  return fail(ErrorCode::forbidden, "{} is not below an --import-root", file.label());
}

class ConfinedStorage final : public Storage {
 public:
  ConfinedStorage(std::shared_ptr<Storage> storage, Roots roots)
      : storage_(std::move(storage)), roots_(std::move(roots)) {}

  Result<void> list(const std::string& location, const FileVisitor& visit) override {
    if (!roots_.hold_source(location)) {
      return outside({.location = location});
    }
    return storage_->list(location, [&](const StoredFile& file) -> Result<void> {
      if (!roots_.hold_file(file.location)) {
        return outside(file);
      }
      if (!file.size && file.obstacle.empty()) {  // It might keep the server waiting for ever.
        return fail(ErrorCode::forbidden, "{} is not a regular file", file.label());
      }
      return visit(file);
    });
  }

  Result<std::unique_ptr<ByteStream>> open(const StoredFile& file) override {
    if (!roots_.hold_file(file.location)) {
      return outside(file);
    }
    return storage_->open(file);
  }

 private:
  std::shared_ptr<Storage> storage_;
  Roots roots_;
};

}  // namespace

std::shared_ptr<Storage> confined(std::shared_ptr<Storage> storage,
                                  std::span<const std::string> roots) {
  return std::make_shared<ConfinedStorage>(std::move(storage), Roots(roots));
}

bool lies_below(const std::string& location, std::span<const std::string> roots) {
  return Roots(roots).hold_source(location);
}

OpenCheck confining_check(std::span<const std::string> roots) {
  return [allowed = Roots(roots)](const StoredFile& file, int descriptor) -> Result<void> {
    if (!allowed.hold_file(fmt::format("/proc/self/fd/{}", descriptor))) {
      return outside(file);
    }
    return {};
  };
}

}  // namespace cobble

#include "objects/object_store.hpp"

namespace cobble {
namespace {

class DirectoryStore final : public ObjectStore {
 public:
  DirectoryStore(FileSystem& files, Path directory)
      : files_(files), directory_(std::move(directory)) {}

  Result<void> put(std::span<const LocalObject> objects) override {
    // Linking all first lets one commit of the file system's journal serve every sync. A name
    // whose bytes are lost does no harm, because the catalog does not know it yet.
    for (const LocalObject& object : objects) {
      COBBLE_TRY(files_.link(object.file, directory_ / object.name));
    }
    for (const LocalObject& object : objects) {
      COBBLE_ASSIGN(const auto file, files_.open_to_append(object.file));
      COBBLE_TRY(file->sync());
    }
    return files_.sync_directory(directory_);
  }

  Result<ScratchPath> get(std::string_view name, const ScratchSpace& scratch) override {
    ScratchPath local = scratch.new_path();
    COBBLE_TRY(files_.link(directory_ / name, local.path()));
    return local;
  }

  Result<void> remove(std::string_view name) override { return files_.remove(directory_ / name); }

  Result<void> list(const std::function<Result<void>(std::string_view)>& visit) override {
    COBBLE_ASSIGN(const auto names, files_.list(directory_));
    for (const std::string& name : names) {
      COBBLE_TRY(visit(name));
    }
    return {};
  }

 private:
  FileSystem& files_;
  Path directory_;
};

}  // namespace

Result<std::unique_ptr<ObjectStore>> open_directory_store(FileSystem& files,
                                                          const Path& directory) {
  COBBLE_TRY(files.create_directories(directory));
  return {std::make_unique<DirectoryStore>(files, directory)};
}

}  // namespace cobble

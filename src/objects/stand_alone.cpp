#include "objects/stand_alone.hpp"

#include <cobble/limits.hpp>

#include "base/errors.hpp"
#include "base/random.hpp"
#include "objects/folder.hpp"

#include <array>

namespace cobble {
namespace {

/// It holds the name of the marker, a line end, and the location.
constexpr std::string_view memory_name = "objects-location";

/// The local links take no space, since the replica has the same files. They spare it every
/// download but a repair. Each is made before its remote object and removed after it, so they
/// name all that a crash may have left there.
class MirroredStore final : public ObjectStore {
 public:
  MirroredStore(std::unique_ptr<ObjectStore> local, std::unique_ptr<ObjectStore> remote)
      : local_(std::move(local)), remote_(std::move(remote)) {}

  Result<void> put(std::span<const LocalObject> objects) override {
    COBBLE_TRY(local_->put(objects));
    return remote_->put(objects);
  }

  Result<ScratchPath> get(std::string_view name, const ScratchSpace& scratch) override {
    Result<ScratchPath> linked = local_->get(name, scratch);
    if (!linked && linked.error().code == ErrorCode::not_found) {
      return get_again(name, scratch);
    }
    return linked;
  }

  Result<ScratchPath> get_again(std::string_view name, const ScratchSpace& scratch) override {
    COBBLE_ASSIGN(ScratchPath copy, remote_->get(name, scratch));
    COBBLE_TRY(local_->remove(name));
    COBBLE_TRY(local_->put(std::array{LocalObject{std::string(name), copy.path()}}));
    return copy;
  }

  Result<void> remove(std::string_view name) override {
    COBBLE_TRY(remote_->remove(name));
    return local_->remove(name);
  }

  Result<void> list(const Visitor& visit) override { return remote_->list(visit); }
  Result<void> list_own(const Visitor& visit) override { return local_->list(visit); }
  [[nodiscard]] bool is_remote() const override { return true; }

 private:
  std::unique_ptr<ObjectStore> local_;
  std::unique_ptr<ObjectStore> remote_;
};

struct Memory {
  std::string marker;
  std::string location;
};

Result<std::optional<Memory>> recall(Folder& data) {
  const auto text = data.read_string(memory_name, mebibyte);
  if (!text) {
    const bool absent = text.error().code == ErrorCode::not_found;
    return absent ? Result(std::optional<Memory>()) : text.error();
  }
  const std::size_t line_end = text->find('\n');
  if (line_end == std::string::npos) {
    return fail(ErrorCode::corrupt, "{}/{} is damaged", data.location(), memory_name);
  }
  return std::optional(Memory{text->substr(0, line_end), text->substr(line_end + 1)});
}

Error kept_elsewhere(const Folder& data, std::string_view actual, std::string_view wanted) {
  return fail(ErrorCode::conflict,
              "the store in {} keeps its objects in {}, not in {}; leave out --objects, or move "
              "the store by backup and restore",
              data.location(), actual, wanted);
}

Result<Memory> adopt(Folder& data, Folder& wanted) {
  if (wanted.location().starts_with(data.location() + '/') ||
      wanted.location() == data.location()) {
    return fail(ErrorCode::invalid_argument, "--objects must lie outside the data directory {}",
                data.location());
  }
  COBBLE_TRY(data.list("objects/", [&](std::string_view, std::uint64_t) -> Result<void> {
    return kept_elsewhere(data, data.location() + "/objects", wanted.location());
  }));
  Memory memory{.marker = "store-" + random_name(), .location = wanted.location()};
  COBBLE_TRY(wanted.put_string(memory.marker, "A Cobble store keeps its objects here.\n"));
  COBBLE_TRY(data.put_string(memory_name, memory.marker + '\n' + memory.location));
  return memory;
}

}  // namespace

Result<std::unique_ptr<ObjectStore>> open_stand_alone_objects(FileSystem& files, const Path& data,
                                                              std::string_view location,
                                                              const std::stop_token& stop) {
  COBBLE_ASSIGN(auto local, open_directory_store(files, data / "objects"));
  COBBLE_ASSIGN(const auto directory, open_folder(data.native(), files));
  COBBLE_ASSIGN(std::optional<Memory> memory, recall(*directory));
  if (location.empty() && !memory) {
    return local;
  }
  COBBLE_ASSIGN(auto folder,
                open_folder(location.empty() ? memory->location : location, files, stop));
  if (!memory && folder->location() == directory->location() + "/objects") {
    return local;
  }
  if (!memory) {
    COBBLE_ASSIGN(memory, adopt(*directory, *folder));
  } else if (!location.empty() && folder->location() != memory->location) {
    return kept_elsewhere(*directory, memory->location, folder->location());
  }
  return {std::make_unique<MirroredStore>(std::move(local),
                                          make_folder_store(std::move(folder), memory->marker))};
}

}  // namespace cobble

#include "base/errors.hpp"
#include "base/task_group.hpp"
#include "batch/checked_copy.hpp"
#include "objects/folder.hpp"
#include "objects/object_store.hpp"

#include <atomic>

namespace cobble {
namespace {

constexpr unsigned uploads_at_a_time = 16;

/// Whatever the folder says, the request that needed it is not at fault.
template <typename T>
Result<T> blaming_the_store(Result<T> result) {
  if (result) {
    return result;
  }
  switch (result.error().code) {
    case ErrorCode::forbidden:
    case ErrorCode::invalid_argument:
    case ErrorCode::conflict:
    case ErrorCode::too_large: return Error{ErrorCode::unavailable, result.error().message};
    default: return result;
  }
}

class FolderStore final : public ObjectStore {
 public:
  FolderStore(std::unique_ptr<Folder> folder, std::string marker)
      : folder_(std::move(folder)), marker_(std::move(marker)) {}

  Result<void> put(std::span<const LocalObject> objects) override {
    COBBLE_TRY(check_marker());
    return blaming_the_store(
        TaskGroup("cobble-put", uploads_at_a_time).for_each(objects.size(), [&](std::size_t index) {
          return folder_->put_file(objects[index].name, objects[index].file);
        }));
  }

  Result<ScratchPath> get(std::string_view name, const ScratchSpace& scratch) override {
    COBBLE_TRY(check_marker());
    for (unsigned attempts = 1;; ++attempts) {
      Result<ScratchPath> copy = download(name, scratch);
      if (copy || copy.error().code != ErrorCode::corrupt ||
          attempts == damaged_download_attempts) {
        return blaming_the_store(std::move(copy));
      }
    }
  }

  Result<void> remove(std::string_view name) override {
    COBBLE_TRY(check_marker());
    return blaming_the_store(folder_->remove(name));
  }

  Result<void> list(const Visitor& visit) override {
    COBBLE_TRY(check_marker());
    return blaming_the_store(
        folder_->list("", [&](std::string_view name, std::uint64_t) { return visit(name); }));
  }

  [[nodiscard]] bool is_remote() const override { return true; }

 private:
  Result<void> check_marker() {
    if (!marker_seen_) {
      const auto found = blaming_the_store(folder_->read_string(marker_, mebibyte));
      if (!found && found.error().code == ErrorCode::not_found) {
        return fail(ErrorCode::unavailable,
                    "{} lacks {}, so this store's objects are not there: is the endpoint another "
                    "one, or the disk not mounted?",
                    folder_->location(), marker_);
      }
      COBBLE_TRY(found);
      marker_seen_ = true;
    }
    return {};
  }

  Result<ScratchPath> download(std::string_view name, const ScratchSpace& scratch) {
    COBBLE_ASSIGN(const auto stream, folder_->open(name));
    CheckedCopy copy(scratch);
    COBBLE_TRY(stream->for_each([&](std::string_view piece) { return copy.append(piece); }));
    Result<ScratchPath> local = copy.finish();
    if (!local) {
      return local.error().within(fmt::format("{}/{}", folder_->location(), name));
    }
    COBBLE_ASSIGN(const auto file, scratch.files.open_to_append(local->path()));
    COBBLE_TRY(file->sync());
    return local;
  }

  std::unique_ptr<Folder> folder_;
  std::string marker_;
  std::atomic<bool> marker_seen_ = false;
};

}  // namespace

std::unique_ptr<ObjectStore> make_folder_store(std::unique_ptr<Folder> folder, std::string marker) {
  return std::make_unique<FolderStore>(std::move(folder), std::move(marker));
}

}  // namespace cobble

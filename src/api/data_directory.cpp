#include "api/data_directory.hpp"

#include "base/errors.hpp"
#include "base/random.hpp"
#include "objects/folder.hpp"

#include <sstream>

namespace cobble {
namespace {

/// It holds the directory's id and the node's name.
constexpr std::string_view identity_file_name = "identity";
constexpr std::string_view view_file_name = "cluster-map";

/// The catalog or the identity is made first. Without it, our other names are somebody else's
/// files, or data whose catalog was lost; starting afresh would harm either.
Result<void> check_new_or_whole(FileSystem& files, const Path& data, bool in_cluster) {
  if (files.exists(data / (in_cluster ? catalog_file_name : identity_file_name))) {
    return fail(ErrorCode::conflict, "{} {}", data.string(),
                in_cluster ? "holds a stand-alone store; move it into a cluster by backup and "
                             "restore, and give the node a new directory"
                           : "belongs to a cluster; open it with --catalog and --objects");
  }
  const std::string_view first = in_cluster ? identity_file_name : catalog_file_name;
  std::error_code absent;
  if (std::filesystem::file_size(data / first, absent) > 0 && !absent) {
    return {};
  }
  for (const std::string_view name : {"objects", "files", "index", "scratch"}) {
    if (files.exists(data / name)) {
      return fail(ErrorCode::corrupt,
                  "{} holds \"{}\" but no {}: restore that if this was a store, or else choose "
                  "another directory",
                  data.string(), name, first);
    }
  }
  return {};
}

}  // namespace

Result<DataDirectory> DataDirectory::open(const StoreOptions& options, FileSystem& files) {
  DataDirectory data;
  data.files = &files;
  std::error_code unusable;
  data.path = std::filesystem::absolute(options.data, unusable);  // The host may change directory.
  if (unusable) {
    return fail(ErrorCode::invalid_argument, "{} cannot be a data directory",
                quote(options.data.string()));
  }
  if (!options.create && !files.exists(data.path / catalog_file_name) &&
      !files.exists(data.path / identity_file_name)) {
    return fail(ErrorCode::not_found, "there is no store in {}", data.path.string());
  }
  COBBLE_TRY(files.create_directories(data.path));
  auto lock = files.lock(data.path / "lock");
  if (!lock && lock.error().code == ErrorCode::locked) {
    return fail(ErrorCode::locked, "the data directory {} is in use; one process owns it at a time",
                data.path.string());
  }
  COBBLE_ASSIGN(data.lock, std::move(lock));
  COBBLE_TRY(check_new_or_whole(files, data.path, !options.catalog.empty()));
  COBBLE_ASSIGN(const auto probe, files.open(data.path / "lock", ReadMode::direct));
  data.direct_io = probe->alignment() > 1;
  return data;
}

Result<void> DataDirectory::clear_scratch() const {
  COBBLE_TRY(files->create_directories(scratch()));
  COBBLE_ASSIGN(const auto leftovers, files->list(scratch()));
  for (const std::string& name : leftovers) {
    COBBLE_TRY(files->remove(scratch() / name));
  }
  return {};
}

Result<NodeIdentity> DataDirectory::identity(std::string_view name) const {
  COBBLE_ASSIGN(const auto folder, open_folder(path.native(), *files));
  NodeIdentity identity{.name = std::string(name), .directory = random_id()};
  if (!files->exists(path / identity_file_name)) {
    identity.name = name.empty() ? "node-" + random_name().substr(0, 8) : identity.name;
    COBBLE_TRY(folder->put_string(identity_file_name,
                                  fmt::format("{} {}\n", identity.directory, identity.name)));
    return identity;
  }
  COBBLE_ASSIGN(const std::string text, folder->read_string(identity_file_name, kibibyte));
  if (!(std::istringstream(text) >> identity.directory >> identity.name)) {
    return fail(ErrorCode::corrupt, "{} is damaged; empty the directory, and the node rebuilds it",
                (path / identity_file_name).string());
  }
  if (!name.empty() && name != identity.name) {
    return fail(ErrorCode::conflict, "{} belongs to node {}, not to {}", path.string(),
                quote(identity.name), quote(name));
  }
  return identity;
}

std::optional<ClusterView> DataDirectory::saved_view() const {
  const auto folder = open_folder(path.native(), *files);
  const auto bytes = folder ? (*folder)->read_string(view_file_name, gibibyte) : folder.error();
  const auto view = bytes ? decode_view(*bytes, nullptr) : bytes.error();
  return view ? std::optional(*view) : std::nullopt;
}

Result<void> DataDirectory::save_view(const ClusterView& view) const {
  COBBLE_ASSIGN(const auto folder, open_folder(path.native(), *files));
  return folder->put_string(view_file_name, encode_view(view));
}

}  // namespace cobble

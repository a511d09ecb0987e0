#include <cobble/build.hpp>

#include "base/clock.hpp"
#include "base/errors.hpp"
#include "base/random.hpp"
#include "base/task_group.hpp"
#include "batch/batch_file.hpp"
#include "formats/importer.hpp"
#include "formats/inputs.hpp"
#include "objects/folder.hpp"
#include "types/table_rules.hpp"

namespace cobble {
namespace {

/// Parsing goes on while these are stored.
constexpr unsigned max_concurrent_stores = 2;

class Attempt {
 public:
  Attempt(const BuildOptions& options, Folder& out)
      : options_(options),
        out_(out),
        directory_(fmt::format("shard-{:05}-of-{:05}-{}/", options.shard.index, options.shard.count,
                               random_name())),
        manifest_{.shard = options.shard} {}

  Result<BuildReport> run(const ScratchSpace& scratch) {
    Result<ImportReport> read = write_files(scratch);
    if (!read) {
      remove_files();
      return read.error();
    }
    manifest_.records = read->pages > 0 ? read->pages : read->records;
    manifest_.from_passages = read->pages > 0 ? 1 : 0;
    manifest_.finished_ms = SystemClock().now().time_since_epoch().count();
    COBBLE_TRY(out_.put_string(directory_ + std::string(build_manifest_name), manifest_.to_json()));
    BuildReport report{.input = std::move(*read),
                       .location = out_.location() + '/' + directory_,
                       .files = manifest_.files.size()};
    for (const BuiltFile& file : manifest_.files) {
      report.bytes += file.bytes;
    }
    return report;
  }

 private:
  Result<ImportReport> write_files(const ScratchSpace& scratch) {
    ImportOptions input = options_.input;
    input.replace = false;
    TaskGroup storing("cobble-build", max_concurrent_stores);
    COBBLE_ASSIGN(
        ImportReport report,
        build_batch_files(
            input, {.scratch = scratch,
                    .narrow = [this](Inputs& inputs) { return narrow(inputs); },
                    .begin = [this](const UploadRequest& request) { return begin(request); },
                    .take_file = [&](ScratchPath file) { return store(std::move(file), storing); },
                    .on_only_changes = [this] { manifest_.only_changes = 1; }}));
    COBBLE_TRY(storing.wait());
    return report;
  }

  Result<void> narrow(Inputs& inputs) {
    if (!inputs.built_shards().empty()) {
      return fail(ErrorCode::invalid_argument, "the sources are already built; import them");
    }
    if (options_.split && options_.input.vectors) {
      return fail(ErrorCode::invalid_argument,
                  "--split cannot divide --vectors; give each worker its own sources and vectors");
    }
    if (options_.split) {
      COBBLE_ASSIGN(manifest_.split_digest, inputs.keep_share(options_.shard));
    }
    return {};
  }

  Result<UploadPlan> begin(const UploadRequest& request) {
    manifest_.settings = options_for_new_table(
        request.requirements, {.type = request.default_type, .partitions = usual_partitions});
    COBBLE_TRY(check_options(request.requirements));
    return UploadPlan{.options = manifest_.settings, .layouts = {manifest_.settings.partitions}};
  }

  Result<void> store(ScratchPath file, TaskGroup& storing) {
    const std::string name = directory_ + built_file_name(manifest_.files.size());
    COBBLE_TRY(add_to_manifest(file.path()));
    return storing.start([this, name, file = std::move(file)] mutable {
      return out_.move_in(name, std::move(file));
    });
  }

  Result<void> add_to_manifest(const Path& path) {
    COBBLE_ASSIGN(const BatchFile batch, BatchFile::open(real_file_system(), path));
    BuiltFile listed{batch.summary().file_bytes, batch.summary().directory_offset};
    constexpr std::size_t width = sizeof listed.checksum;
    COBBLE_ASSIGN(const std::string last, batch.file().read_string(listed.bytes - width, width));
    listed.checksum = ByteReader(last).fixed<std::uint64_t>();
    manifest_.files.push_back(listed);
    for (const DirectoryEntry& entry : batch.entries()) {
      manifest_.keys_digest += checksum(entry.key);
    }
    return {};
  }

  /// What cannot be removed does no harm, since it has no manifest.
  void remove_files() {
    for (std::size_t index = 0; index < manifest_.files.size(); ++index) {
      if (!out_.remove(directory_ + built_file_name(index))) {
        return;
      }
    }
  }

  const BuildOptions& options_;
  Folder& out_;
  std::string directory_;
  BuildManifest manifest_;
};

/// In a directory, files are written where they can be renamed into place. Imports ignore a name
/// that starts with "_".
Result<Path> scratch_parent(const Folder& out) {
  if (!is_url(out.location())) {
    return Path(out.location()) / "_scratch";
  }
  COBBLE_ASSIGN(const ScratchSpace temporary, temporary_space());
  return temporary.directory;
}

}  // namespace

Result<BuildReport> build(const BuildOptions& options) {
  if (options.shard.index >= options.shard.count || options.shard.count > max_shards) {
    return fail(ErrorCode::invalid_argument,
                "there is no shard {}/{}: I/N counts I from 0 to N - 1, and N up to {}",
                options.shard.index, options.shard.count, max_shards);
  }
  FileSystem& files = real_file_system();
  COBBLE_ASSIGN(const auto out, open_folder(options.out, files, options.input.stop));
  COBBLE_ASSIGN(const Path parent, scratch_parent(*out));
  const ScratchPath scratch(files, parent);
  COBBLE_TRY(files.create_directories(scratch.path()));
  return Attempt(options, *out)
      .run({.files = files, .directory = scratch.path(), .transient = is_url(out->location())});
}

}  // namespace cobble

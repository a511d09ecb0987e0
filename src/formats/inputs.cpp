#include "formats/inputs.hpp"

#include "base/errors.hpp"
#include "base/hash.hpp"
#include "formats/file_names.hpp"
#include "formats/text.hpp"

#include <algorithm>

namespace cobble {
namespace {

/// DynamoDB makes this file when an export begins, and the manifests when it is complete.
bool marks_started_export(const StoredFile& file) {
  return file.name() == "_started" && file.location.find("AWSDynamoDB/") != nowhere;
}

}  // namespace

Result<void> Inputs::survey(const std::stop_token& stop, ImportReport& report) {
  if (options_.sources.empty()) {
    return fail(ErrorCode::invalid_argument, "an import needs at least one source");
  }
  if (std::ranges::count(options_.sources, standard_input) > 1) {
    return fail(ErrorCode::invalid_argument, "standard input can be read only once");
  }
  for (const std::string& location : options_.sources) {
    COBBLE_ASSIGN(auto storage, storage_for(location, options_, stop));
    COBBLE_TRY(survey_source(sources_.emplace_back(Source{location, std::move(storage)}), report));
  }
  if (!built_.empty()) {
    return choose_built_shards(report);
  }
  if (exports_.empty()) {
    return {};
  }
  COBBLE_TRY(check_exports());
  report = {};  // The manifests account for every file.
  total_bytes_ = 0;
  formats_ = {ImportFormat::dynamodb};
  return for_each([this](const Input& input) -> Result<void> {
    count(input);
    return {};
  });
}

Result<void> Inputs::survey_source(const Source& source, ImportReport& report) {
  const bool reads_manifests =
      options_.format.value_or(ImportFormat::dynamodb) == ImportFormat::dynamodb;
  const bool reads_builds =
      options_.format.value_or(ImportFormat::batches) == ImportFormat::batches;
  std::set<std::string> export_directories;
  std::set<std::string> data_directories;
  bool has_data = false;
  COBBLE_TRY(source.storage->list(source.location, [&](const StoredFile& file) -> Result<void> {
    if (reads_manifests && (marks_dynamodb_export(file.name()) || marks_started_export(file))) {
      export_directories.insert(file.directory());
      return {};
    }
    if (const std::string_view reason = reason_to_ignore(file); !reason.empty()) {
      note_ignored(report, file.label(), reason);
      return {};
    }
    if (reads_builds && built_.note(*source.storage, file)) {
      has_data = true;
      return {};
    }
    if (options_.format == ImportFormat::batches) {
      note_ignored(report, file.label(), "no part of a build");
      return {};
    }
    has_data = true;
    outside_build_ = file.label();
    if (file.relative.empty() || !file.directory().ends_with("data/")) {
      outside_exports_ = file.label();
    } else {
      data_directories.insert(file.directory());
    }
    count(input_for(source, file));
    return {};
  }));
  for (const std::string& directory : export_directories) {
    COBBLE_ASSIGN(auto found, read_dynamodb_export(*source.storage, directory));
    exports_.push_back(std::move(found));
    // An export keeps its data below itself, or if it is incremental, beside itself.
    const std::size_t parent_size = directory.find_last_of('/', directory.size() - 2) + 1;
    data_directories.erase(directory + "data/");
    data_directories.erase(directory.substr(0, parent_size) + "data/");
  }
  if (!data_directories.empty()) {
    outside_exports_ = *data_directories.begin();
  }
  if (export_directories.empty()) {
    outside_exports_ = source.location;
    if (!has_data) {
      return fail(ErrorCode::not_found, "{} holds no data files", source.location);
    }
  }
  return {};
}

bool Inputs::hold_only_changes(bool first_are_changes) const {
  return exports_.empty() ? first_are_changes : exports_.front().incremental;
}

Result<void> Inputs::check_exports() {
  if (outside_exports_) {
    return fail(ErrorCode::invalid_argument,
                "{} is no part of the DynamoDB export in {}; import them one at a time",
                *outside_exports_, exports_.front().directory);
  }
  COBBLE_TRY(order_dynamodb_exports(exports_));
  if (options_.replace && exports_.front().incremental) {
    return fail(ErrorCode::invalid_argument,
                "{} is an incremental export, which holds only changes; --replace needs a full one",
                exports_.front().directory);
  }
  return {};
}

Result<void> Inputs::choose_built_shards(ImportReport& report) {
  if (outside_build_ || !exports_.empty()) {
    return fail(ErrorCode::invalid_argument,
                "the sources mix built files with {}; import them one at a time",
                outside_build_ ? *outside_build_ : exports_.front().directory);
  }
  COBBLE_ASSIGN(built_shards_, built_.choose(report));
  return {};
}

Result<std::uint64_t> Inputs::keep_share(Shard shard) {
  std::uint64_t files = 0;
  std::uint64_t digest = 0;
  COBBLE_TRY(for_each([&](const Input& input) -> Result<void> {
    const StoredFile& file = input.file;
    if (!file.size || file.location == standard_input) {
      return fail(ErrorCode::invalid_argument, "--split divides files, and {} is not one",
                  file.label());
    }
    ++files;
    digest = seeded_hash(file.location, digest + *file.size);
    return {};
  }));
  first_kept_ = files * shard.index / shard.count;
  past_kept_ = files * (shard.index + 1) / shard.count;
  total_bytes_ = 0;
  COBBLE_TRY(for_each([this](const Input& input) -> Result<void> {
    count(input);
    return {};
  }));
  return digest | 1;
}

void Inputs::count(const Input& input) {
  const std::optional<std::uint64_t> size = input.file.size;
  total_bytes_ = total_bytes_ && size ? std::optional(*total_bytes_ + *size) : std::nullopt;
  formats_.insert(input.format);
}

std::string_view Inputs::reason_to_ignore(const StoredFile& file) const {
  if (options_.format == ImportFormat::files) {
    return file.obstacle;
  }
  return !file.relative.empty() && is_clutter(file.relative) ? "by its name, not data" : "";
}

Input Inputs::input_for(const Source& source, const StoredFile& file) const {
  return {.storage = source.storage.get(),
          .file = file,
          .format = options_.format.value_or(format_from_name(file.name()))};
}

bool Inputs::later_wins() const {
  return std::ranges::any_of(exports_, &DynamoDbExport::incremental);
}

Result<void> Inputs::for_each(const Visitor& visit) const {
  std::uint32_t number = 0;
  const auto visit_next = [&](Input input) {
    input.number = number++;
    return input.number >= first_kept_ && input.number < past_kept_ ? visit(input) : Result<void>();
  };
  for (const DynamoDbExport& one : exports_) {
    for (const Input& input : one.inputs) {
      COBBLE_TRY(visit_next(input));
    }
  }
  if (!exports_.empty()) {
    return {};
  }
  for (const Source& source : sources_) {
    COBBLE_TRY(source.storage->list(source.location, [&](const StoredFile& file) {
      return reason_to_ignore(file).empty() ? visit_next(input_for(source, file)) : Result<void>();
    }));
  }
  return {};
}

std::string Inputs::describe(Origin origin) const {
  std::string label = fmt::format("input {}", origin.source + 1);
  // The error only ends the listing.
  std::ignore = for_each([&](const Input& input) -> Result<void> {
    if (input.number != origin.source) {
      return {};
    }
    label = input.file.label();
    return Error{};
  });
  return origin.line == 0 ? label : describe_line(label, origin.line);
}

Result<void> check_readable(const Input& input) {
  const StoredFile& file = input.file;
  if (!file.obstacle.empty()) {
    return fail(ErrorCode::invalid_argument, "{} is {}; remove it, or name it as a source",
                file.label(), file.obstacle);
  }
  if (file.size == 0 && input.format != ImportFormat::files && input.records != 0 &&
      has_compressed_name(file.name())) {
    return fail(ErrorCode::corrupt, "{}: the compressed data is cut short: the file is empty",
                file.label());
  }
  return {};
}

}  // namespace cobble

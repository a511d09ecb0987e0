#include "formats/built_shards.hpp"

#include "base/errors.hpp"
#include "base/task_group.hpp"
#include "formats/record_sink.hpp"
#include "types/options_json.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <tuple>

namespace cobble {
namespace {

constexpr std::size_t max_shard_manifest_bytes = 64 * mebibyte;
constexpr unsigned manifests_at_a_time = 16;

Result<BuildManifest> read_manifest(Storage& storage, const StoredFile& file) {
  COBBLE_ASSIGN(const auto stream, storage.open(file));
  std::string text;
  COBBLE_TRY(stream->append_to(text, max_shard_manifest_bytes));
  auto manifest = BuildManifest::parse(text);
  return manifest ? manifest : manifest.error().within(file.label());
}

std::string label_of(const std::string& directory) {
  return StoredFile{.location = directory}.label();
}

Error not_one_build(const BuiltShard& one, const BuiltShard& other, std::string_view why) {
  return fail(ErrorCode::conflict, "{} and {} {}", label_of(one.directory),
              label_of(other.directory), why);
}

/// Taking one of two attempts is right only if they are tries at the same work.
Result<void> check_same_work(const BuiltShard& one, const BuiltShard& other) {
  const auto out_of = [](const BuiltShard& shard) {
    return std::filesystem::path(shard.directory).parent_path().parent_path();
  };
  if (out_of(one) != out_of(other)) {
    return not_one_build(one, other, "belong to different builds; import one at a time");
  }
  if (one.manifest.shard.count == 1 && one.manifest.keys_digest != other.manifest.keys_digest) {
    return not_one_build(one, other,
                         "hold different keys, yet each claims to be the whole build; give every "
                         "worker its own --shard I/N, and every build a new --out");
  }
  return {};
}

Result<void> check_complete(const std::map<std::uint32_t, BuiltShard>& chosen) {
  const std::uint32_t count = chosen.begin()->second.manifest.shard.count;
  std::vector<std::uint32_t> missing;
  for (std::uint32_t index = 0; index < count && missing.size() < max_examples; ++index) {
    if (!chosen.contains(index)) {
      missing.push_back(index);
    }
  }
  if (missing.empty()) {
    return {};
  }
  return fail(ErrorCode::not_found,
              "the build is missing {} of its {} shards: no complete attempt of shard {}{}",
              count - chosen.size(), count, fmt::join(missing, ", "),
              count - chosen.size() > missing.size() ? ", ..." : "");
}

Result<void> check_alike(const std::vector<BuiltShard>& shards) {
  const BuiltShard* first_with_files = nullptr;
  for (const BuiltShard& shard : shards) {
    if (shard.manifest.split_digest != shards.front().manifest.split_digest) {
      return not_one_build(shards.front(), shard,
                           "did not --split the same list of files, so some may have been left "
                           "out; with --split, give every worker the same sources");
    }
    if (shard.manifest.files.empty()) {
      continue;  // With no record to go by, it may have guessed another type.
    }
    first_with_files = first_with_files != nullptr ? first_with_files : &shard;
    if (const TableOptions& settings = first_with_files->manifest.settings;
        settings != shard.manifest.settings) {
      return not_one_build(
          *first_with_files, shard,
          fmt::format("were built for different table settings: {} and {}",
                      options_to_json(settings), options_to_json(shard.manifest.settings)));
    }
  }
  return {};
}

}  // namespace

bool BuiltShards::note(Storage& storage, const StoredFile& file) {
  const bool is_manifest = file.name() == build_manifest_name;
  if (!is_manifest && !file.name().ends_with(built_file_suffix)) {
    return false;
  }
  Attempt& attempt = attempts_[file.directory()];
  attempt.storage = &storage;
  if (is_manifest) {
    attempt.manifest = file;
  }
  return true;
}

Result<std::vector<BuiltShard>> BuiltShards::choose(ImportReport& report) const {
  std::vector<BuiltShard> complete;
  for (const auto& [directory, attempt] : attempts_) {
    if (attempt.manifest) {
      complete.push_back({.storage = attempt.storage, .directory = directory});
    } else {
      note_ignored(report, label_of(directory), "an unfinished attempt");
    }
  }
  if (complete.empty()) {
    return fail(ErrorCode::not_found,
                "the build has no complete shard: {} is missing, so its worker has not finished",
                label_of(attempts_.begin()->first + std::string(build_manifest_name)));
  }
  COBBLE_TRY(TaskGroup("cobble-import", manifests_at_a_time)
                 .for_each(complete.size(), [&](std::size_t index) -> Result<void> {
                   BuiltShard& shard = complete[index];
                   const StoredFile& file = *attempts_.at(shard.directory).manifest;
                   COBBLE_ASSIGN(shard.manifest, read_manifest(*shard.storage, file));
                   return {};
                 }));
  std::ranges::sort(complete, std::greater(), [](const BuiltShard& shard) {
    return std::tie(shard.manifest.finished_ms, shard.directory);
  });

  std::map<std::uint32_t, BuiltShard> chosen;
  for (const BuiltShard& attempt : complete) {
    const Shard shard = attempt.manifest.shard;
    if (const std::uint32_t count = complete.front().manifest.shard.count; shard.count != count) {
      return not_one_build(complete.front(), attempt,
                           fmt::format("are of builds with {} and {} shards; give every build a "
                                       "new --out",
                                       count, shard.count));
    }
    if (const auto [newest, added] = chosen.emplace(shard.index, attempt); !added) {
      COBBLE_TRY(check_same_work(newest->second, attempt));
      note_ignored(report, label_of(attempt.directory), "an earlier attempt");
    }
  }
  COBBLE_TRY(check_complete(chosen));
  complete.clear();
  for (auto& [index, shard] : chosen) {
    complete.push_back(std::move(shard));
  }
  COBBLE_TRY(check_alike(complete));
  return complete;
}

}  // namespace cobble

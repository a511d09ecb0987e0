#include "formats/build_manifest.hpp"

#include "base/errors.hpp"
#include "base/json.hpp"
#include "batch/format.hpp"
#include "types/options_json.hpp"

#include <map>

namespace cobble {
namespace {

constexpr std::uint64_t manifest_format = 1;

using Numbers = std::map<std::string_view, std::uint64_t*>;

/// Reads an object that has every one of `numbers`, and gives its other members to `other`.
Result<void> read_object(JsonReader& json, Numbers numbers,
                         const std::function<Result<void>(std::string_view name)>& other) {
  COBBLE_TRY(json.members([&](std::string_view name) -> Result<void> {
    const auto number = numbers.extract(name);
    if (number.empty()) {
      return other(name);
    }
    COBBLE_ASSIGN(*number.mapped(), json.unsigned_integer());
    return {};
  }));
  if (!numbers.empty()) {
    return fail(ErrorCode::corrupt, "it lacks {}", quote(numbers.begin()->first));
  }
  return {};
}

Error unknown(std::string_view name) {
  return fail(ErrorCode::corrupt, "it has an unexpected {}", quote(name));
}

Result<void> read_file_entry(JsonReader& json, BuiltFile& file) {
  COBBLE_TRY(read_object(json,
                         {{"bytes", &file.bytes},
                          {"directory_offset", &file.directory_offset},
                          {"checksum", &file.checksum}},
                         unknown));
  if (file.directory_offset > file.bytes ||
      file.bytes - file.directory_offset < batch_footer_bytes ||
      file.bytes - file.directory_offset > max_directory_bytes + batch_footer_bytes) {
    return fail(ErrorCode::corrupt, "the sizes of a file are impossible");
  }
  return {};
}

Result<void> read_manifest(std::string_view text, BuildManifest& manifest, std::uint64_t& format) {
  std::uint64_t shard = 0;
  std::uint64_t shards = 0;
  std::uint64_t file_count = 0;
  std::string_view settings;
  JsonReader json(text);
  const auto read_other = [&](std::string_view name) -> Result<void> {
    if (name == "settings") {
      COBBLE_ASSIGN(settings, json.raw());
      return {};
    }
    if (name == "files") {
      return json.elements([&] { return read_file_entry(json, manifest.files.emplace_back()); });
    }
    return unknown(name);
  };
  COBBLE_TRY(read_object(json,
                         {{"format", &format},
                          {"shard", &shard},
                          {"shards", &shards},
                          {"finished_ms", &manifest.finished_ms},
                          {"records", &manifest.records},
                          {"keys_digest", &manifest.keys_digest},
                          {"split_digest", &manifest.split_digest},
                          {"only_changes", &manifest.only_changes},
                          {"from_passages", &manifest.from_passages},
                          {"file_count", &file_count}},
                         read_other));
  COBBLE_TRY(json.finish());
  if (shard >= shards || shards > max_shards || file_count != manifest.files.size()) {
    return fail(ErrorCode::corrupt, "its numbers disagree");
  }
  manifest.shard = {static_cast<std::uint32_t>(shard), static_cast<std::uint32_t>(shards)};
  COBBLE_ASSIGN(manifest.settings, options_from_json(settings));
  return {};
}

}  // namespace

std::string built_file_name(std::size_t index) {
  return fmt::format("{:06}{}", index, built_file_suffix);
}

Result<BuildManifest> BuildManifest::parse(std::string_view json) {
  BuildManifest manifest;
  std::uint64_t format = manifest_format;
  const Result<void> read = read_manifest(json, manifest, format);
  if (format != manifest_format) {
    return fail(ErrorCode::unsupported_format,
                "it has format {}, and this release reads format {}; upgrade Cobble", format,
                manifest_format);
  }
  if (!read) {
    return fail(ErrorCode::corrupt, "the manifest is damaged: {}", read.error().message);
  }
  return manifest;
}

std::string BuildManifest::to_json() const {
  std::string json = fmt::format(
      R"({{"format":{},"shard":{},"shards":{},"settings":{},"finished_ms":{},"records":{},)"
      R"("keys_digest":{},"split_digest":{},"only_changes":{},"from_passages":{},)"
      R"("file_count":{},"files":[)",
      manifest_format, shard.index, shard.count, options_to_json(settings), finished_ms, records,
      keys_digest, split_digest, only_changes, from_passages, files.size());
  for (const BuiltFile& file : files) {
    json += json.back() == '[' ? "\n" : ",\n";
    json += fmt::format(R"({{"bytes":{},"directory_offset":{},"checksum":{}}})", file.bytes,
                        file.directory_offset, file.checksum);
  }
  return json + "]}\n";
}

}  // namespace cobble

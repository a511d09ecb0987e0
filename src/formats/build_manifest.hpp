// What one attempt at one shard of a build wrote. It lies beside the files, and is written last.
#pragma once

#include <cobble/build.hpp>
#include <cobble/table_options.hpp>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cobble {

inline constexpr std::string_view build_manifest_name = "cobble-build.json";
inline constexpr std::string_view built_file_suffix = ".batch";

/// A file's name follows from its place in the list, so a manifest cannot lead anywhere else.
std::string built_file_name(std::size_t index);

struct BuiltFile {
  std::uint64_t bytes = 0;
  std::uint64_t directory_offset = 0;
  std::uint64_t checksum = 0;  ///< The one that ends the file.
};

struct BuildManifest {
  static Result<BuildManifest> parse(std::string_view json);
  [[nodiscard]] std::string to_json() const;

  Shard shard{};
  TableOptions settings{};
  std::uint64_t finished_ms = 0;  ///< Since 1970.
  std::uint64_t records = 0;
  /// The sum of the checksums of the keys, which does not depend on their order.
  std::uint64_t keys_digest = 0;
  /// Of the list of files that `--split` divided; 0 without it.
  std::uint64_t split_digest = 0;
  /// 1 if the sources were an incremental export, so that it cannot replace a table.
  std::uint64_t only_changes = 0;
  /// 1 if its pages were joined from passage lines, so that a key in two shards is a page cut in
  /// two.
  std::uint64_t from_passages = 0;
  /// Of two files with one key, the later wins.
  std::vector<BuiltFile> files{};
};

}  // namespace cobble

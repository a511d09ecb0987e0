#include "formats/file_names.hpp"

#include "formats/text.hpp"

#include <algorithm>
#include <array>

namespace cobble {
namespace {

constexpr auto compressed_suffixes = std::to_array<std::string_view>({".gz", ".zst", ".zstd"});

constexpr auto clutter_suffixes = std::to_array<std::string_view>(
    {".crc", ".md5", ".sha1", ".sha256", ".sha512", ".checksum", ".md", "$folder$", "~"});

constexpr auto clutter_names = std::to_array<std::string_view>(
    {"readme", "readme.txt", "license", "license.txt", "md5sums", "sha1sums", "sha256sums",
     "sha512sums", "checksums", "checksums.txt", "thumbs.db", "desktop.ini"});

bool has_suffix(std::string_view name, std::span<const std::string_view> suffixes) {
  return std::ranges::any_of(suffixes, [&](std::string_view end) { return name.ends_with(end); });
}

/// Hadoop's rule, which Spark and Hive follow: "_day=1" is a partition, "_temporary" is not.
bool is_hidden(std::string_view part) {
  return part.starts_with('.') || part.starts_with("~$") ||
         (part.starts_with('_') && part.find('=') == nowhere);
}

}  // namespace

bool has_compressed_name(std::string_view name) {
  return has_suffix(lower_case(name), compressed_suffixes);
}

ImportFormat format_from_name(std::string_view name) {
  const std::string plain =
      lower_case(has_compressed_name(name) ? name.substr(0, name.rfind('.')) : name);
  if (plain.ends_with(".csv")) {
    return ImportFormat::csv;
  }
  return plain.ends_with(".tsv") || plain.ends_with(".tab") ? ImportFormat::tsv
                                                            : ImportFormat::json;
}

bool is_clutter(std::string_view relative) {
  for (auto slash = relative.find('/'); slash != nowhere; slash = relative.find('/')) {
    if (is_hidden(relative.substr(0, slash))) {
      return true;
    }
    relative.remove_prefix(slash + 1);
  }
  const std::string name = lower_case(relative);
  return is_hidden(name) || has_suffix(name, clutter_suffixes) ||
         std::ranges::contains(clutter_names, name);
}

}  // namespace cobble

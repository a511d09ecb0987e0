// Bulk loading from files.
#pragma once

#include <cobble/query.hpp>
#include <cobble/table_options.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace cobble {

enum class ImportFormat : std::uint8_t {
  json,      ///< Objects: one a line, one after another, or in one array.
  csv,       ///< Rows below a header.
  tsv,       ///< The same, with tabs between the cells.
  dynamodb,  ///< A full or incremental export of a DynamoDB table.
  files,     ///< Each file is a value, and its path below the directory is the key.
  batches,   ///< What `build` wrote.
};

std::string_view to_string(ImportFormat format);
Result<ImportFormat> parse_import_format(std::string_view name);

/// What it means when one import gives a key two different values.
enum class OnDuplicate : std::uint8_t { error, last };

Result<OnDuplicate> parse_on_duplicate(std::string_view name);

struct ImportProgress {
  std::uint64_t records = 0;
  std::uint64_t bytes_read = 0;
  std::optional<std::uint64_t> bytes_total{};  ///< Unknown for a pipe.
};

struct ImportOptions {
  /// Files, directories, s3:// objects and prefixes, or "-" for standard input.
  std::vector<std::string> sources{};
  /// If set, nothing is read but regular files that really lie below these directories and
  /// s3:// prefixes. For sources that someone else names.
  std::optional<std::vector<std::string>> roots{};
  /// By default, what each file's name or a manifest says, and otherwise `json`.
  std::optional<ImportFormat> format{};
  /// Fields of each record, by name or dotted path.
  std::optional<std::string> key{};
  std::optional<std::string> value{};
  /// For `dynamodb`: the table's sort key, if it has one.
  std::optional<std::string> sort_key{};
  /// For `dynamodb`: store items as ordinary JSON, without their type wrappers.
  bool plain = false;
  /// With any of these five, each record is a passage, and those with one key make a page.
  /// The fields of its text and its vector are by default "text" and, if there is one, "vector".
  std::optional<std::string> text{};
  std::optional<std::string> vector{};
  /// In place of `vector`: a .npy file with one row for each record.
  std::optional<std::string> vectors{};
  /// The field that puts a page's passages in order; by default they stay as they come.
  std::optional<std::string> order{};
  /// The name of the vectors' embedding.
  std::optional<std::string> embedding{};
  /// With this field each record is an event, and `key` names its ID.
  std::optional<std::string> time{};
  /// How that field is written: as for `strptime`, or "s", "ms", "us" or "ns" for epoch numbers.
  std::optional<std::string> time_format{};
  /// Without this field an event gets an ID that depends only on the sources.
  std::optional<std::string> event_id{};
  /// Store each record under the `page_key` of its key.
  bool hash_keys = false;
  /// As in `TableRequirements`.
  std::optional<ValueType> type{};
  std::optional<std::uint32_t> partitions{};
  std::optional<Compression> compression{};
  std::optional<VectorType> vector_type{};
  /// Build a new version from the sources alone, and switch to it when it is complete.
  bool replace = false;
  /// Count and report bad records, instead of failing on the first.
  bool skip_bad = false;
  OnDuplicate on_duplicate = OnDuplicate::error;
  /// Parsing threads; 0 for one a core, up to the 8 that can keep a disk busy.
  unsigned threads = 0;
  /// Called from those threads, one call at a time.
  std::function<void(const ImportProgress&)> on_progress{};
  /// A stop request abandons the import, unless it is already committing.
  std::stop_token stop{};
};

struct ImportReport {
  std::uint64_t records = 0;
  std::uint64_t bytes_read = 0;
  std::uint64_t pages = 0;  ///< Made of the records, if they were passages.
  std::uint64_t skipped = 0;
  std::vector<std::string> skipped_examples{};  ///< The first few, with file, line and cause.
  std::uint64_t ignored_files = 0;              ///< Entries of a directory that hold no data.
  std::vector<std::string> ignored_examples{};  ///< The first few, with the reason.
  std::uint64_t version = 0;
  WriteToken token{};
};

}  // namespace cobble

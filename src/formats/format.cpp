#include "formats/format.hpp"

#include "base/names.hpp"
#include "formats/csv_format.hpp"
#include "formats/dynamodb_format.hpp"
#include "formats/files_format.hpp"
#include "formats/json_format.hpp"
#include "types/pages/elements.hpp"

namespace cobble {
namespace {

constexpr auto format_names = std::to_array<Named<ImportFormat>>({
    {ImportFormat::json, "json"},
    {ImportFormat::csv, "csv"},
    {ImportFormat::tsv, "tsv"},
    {ImportFormat::dynamodb, "dynamodb"},
    {ImportFormat::files, "files"},
    {ImportFormat::batches, "batches"},
});

Result<void> check_passage_options(ImportFormat format, const ImportOptions& options) {
  const auto refuse = [](std::string_view reason) {
    return fail(ErrorCode::invalid_argument,
                "--text, --vector, --vectors, --order and --embedding are for records that are "
                "passages, {}",
                reason);
  };
  if (format != ImportFormat::json && format != ImportFormat::csv && format != ImportFormat::tsv) {
    return refuse("in the json, csv and tsv formats");
  }
  if (options.type.value_or(ValueType::pages) != ValueType::pages) {
    return refuse("and need --type pages");
  }
  if (options.value) {
    return refuse("and --value is for whole pages");
  }
  if (options.vector && options.vectors) {
    return fail(ErrorCode::invalid_argument, "give --vector or --vectors, not both");
  }
  return options.embedding ? pages::check_embedding_name(*options.embedding) : Result<void>();
}

Result<void> check_event_options(ImportFormat format, const ImportOptions& options) {
  const auto refuse = [](std::string_view reason) {
    return fail(ErrorCode::invalid_argument,
                "--time, --time-format and --event-id are for records that are events, {}", reason);
  };
  if (format != ImportFormat::json && format != ImportFormat::csv && format != ImportFormat::tsv) {
    return refuse("in the json, csv and tsv formats");
  }
  if (options.type.value_or(ValueType::events) != ValueType::events) {
    return refuse("and need --type events");
  }
  return options.value || options.hash_keys || reads_passages(options)
             ? refuse("which take no --value, --hash-keys or passages")
             : Result<void>();
}

}  // namespace

std::string_view to_string(ImportFormat format) { return name_of(format_names, format); }

Result<ImportFormat> parse_import_format(std::string_view name) {
  return parse_name(format_names, name, "format");
}

Result<OnDuplicate> parse_on_duplicate(std::string_view name) {
  return parse_name(std::to_array<Named<OnDuplicate>>(
                        {{OnDuplicate::error, "error"}, {OnDuplicate::last, "last"}}),
                    name, "choice");
}

Result<std::unique_ptr<Format>> make_format(ImportFormat format, const ImportOptions& options,
                                            ChunkSink& chunks) {
  if (format != ImportFormat::dynamodb && (options.sort_key || options.plain)) {
    return fail(ErrorCode::invalid_argument,
                "--sort-key and --plain are for the dynamodb format, and this is read as {}",
                to_string(format));
  }
  if (format == ImportFormat::files && (options.key || options.value)) {
    return fail(ErrorCode::invalid_argument,
                "the files format takes no --key or --value: a file's path is its key");
  }
  if (reads_passages(options)) {
    COBBLE_TRY(check_passage_options(format, options));
  }
  COBBLE_TRY(reads_events(options) ? check_event_options(format, options) : Result<void>());
  switch (format) {
    case ImportFormat::csv: return csv_format(",;\t|", options, chunks);
    case ImportFormat::tsv: return csv_format("\t,;|", options, chunks);
    case ImportFormat::dynamodb: return dynamodb_format(options, chunks);
    case ImportFormat::files: return files_format(chunks);
    case ImportFormat::batches: return fail(ErrorCode::internal, "built files are not parsed");
    case ImportFormat::json: break;
  }
  return json_format(options, chunks);
}

}  // namespace cobble

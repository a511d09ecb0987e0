#include "formats/dynamodb_export.hpp"

#include "base/errors.hpp"
#include "formats/json_fields.hpp"
#include "formats/md5.hpp"
#include "formats/text.hpp"

#include <algorithm>

namespace cobble {
namespace {

constexpr std::size_t max_manifest_bytes = 256 * mebibyte;

/// Nothing if there is no such file.
Result<std::optional<std::string>> read_file(Storage& storage, const std::string& location,
                                             const std::optional<std::string>& md5 = {}) {
  const auto file = storage.find(location);
  if (!file && file.error().code == ErrorCode::not_found) {
    return std::optional<std::string>();
  }
  COBBLE_TRY(file);
  COBBLE_ASSIGN(auto stream, storage.open(*file));
  if (md5) {
    stream = checking_md5(std::move(stream), std::string(trim(*md5)), file->label());
  }
  std::string text;
  COBBLE_TRY(stream->append_to(text, max_manifest_bytes + 1));
  if (text.size() > max_manifest_bytes) {
    return fail(ErrorCode::too_large, "{} is over the limit of {} MiB for a manifest",
                file->label(), max_manifest_bytes / mebibyte);
  }
  return std::optional(text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0));
}

/// `stem` lacks the ".json". The manifest is checked against the checksum file beside it, if any.
Result<std::string> read_manifest(Storage& storage, const std::string& stem) {
  COBBLE_ASSIGN(auto md5, read_file(storage, stem + ".md5"));
  if (!md5) {
    COBBLE_ASSIGN(md5, read_file(storage, stem + ".checksum"));
  }
  COBBLE_ASSIGN(auto text, read_file(storage, stem + ".json", md5));
  if (!text) {
    return fail(ErrorCode::not_found,
                "{}.json is missing: the DynamoDB export is unfinished, or was not copied whole",
                stem);
  }
  return std::move(*text);
}

Result<std::optional<std::uint64_t>> read_count(const JsonFields& fields, std::size_t field) {
  if (!fields.has(field)) {
    return std::optional<std::uint64_t>();
  }
  COBBLE_ASSIGN(const std::string_view text, fields.get(field));
  COBBLE_ASSIGN(const std::uint64_t count, JsonReader(text).unsigned_integer());
  return std::optional(count);
}

/// "2027-01-01T00:00:00Z" and "2027-01-01T00:00:00.000Z" become the same.
std::string comparable_time(std::string time) {
  if (time.ends_with('Z')) {
    time.pop_back();
  }
  if (time.find('.') != nowhere) {
    time.erase(time.find_last_not_of('0') + 1);
  }
  if (time.ends_with('.')) {
    time.pop_back();
  }
  return time;
}

/// Returns the number of items, if the summary has it.
Result<std::optional<std::uint64_t>> read_summary(std::string_view text, DynamoDbExport& found) {
  JsonFields fields;
  const std::size_t table = fields.add("tableArn");
  const std::size_t format = fields.add("outputFormat");
  const std::size_t time = fields.add("exportTime");
  const std::size_t from = fields.add("exportFromTime");
  const std::size_t until = fields.add("exportToTime");
  const std::size_t type = fields.add("exportType");
  const std::size_t items = fields.add("itemCount");
  COBBLE_TRY(fields.read(text));
  const auto text_of = [&](std::size_t field) {
    auto string = fields.get_string(field);
    return string ? std::move(string).value() : std::string();
  };
  if (const std::string name = text_of(format); !name.empty() && name != "DYNAMODB_JSON") {
    return fail(ErrorCode::invalid_argument,
                "the export's format is {}; export the table again as DYNAMODB_JSON", quote(name));
  }
  found.table = text_of(table);
  found.from = comparable_time(text_of(from));
  found.incremental = text_of(type) == "INCREMENTAL_EXPORT" || !found.from.empty();
  found.until = comparable_time(text_of(found.incremental ? until : time));
  return read_count(fields, items);
}

std::string parent_of(const std::string& directory) {
  const std::string_view path = std::string_view(directory).substr(0, directory.size() - 1);
  const std::string_view last = path.substr(path.rfind('/') + 1);
  if (last.empty() || last == "." || last == "..") {
    return directory + "../";
  }
  return std::string(path.substr(0, path.size() - last.size()));
}

/// A manifest names a file by its key in the bucket, from which the export may have been moved.
/// Only the name is used, so a manifest cannot lead anywhere else.
std::string data_location(const std::string& directory, std::string_view key) {
  const std::size_t name = key.rfind('/') + 1;
  const bool shared = key.substr(0, name).ends_with("AWSDynamoDB/data/");
  return fmt::format("{}data/{}", shared ? parent_of(directory) : directory, key.substr(name));
}

Result<void> read_file_list(Storage& storage, std::string_view text, DynamoDbExport& found) {
  JsonFields fields;
  const std::size_t key = fields.add("dataFileS3Key");
  const std::size_t md5 = fields.add("md5Checksum");
  const std::size_t items = fields.add("itemCount");
  JsonReader json(text);
  while (json.peek() == JsonKind::object) {
    COBBLE_TRY(fields.read(json, text));
    Input input{.storage = &storage, .format = ImportFormat::dynamodb};
    COBBLE_ASSIGN(const std::string bucket_key, fields.get_string(key));
    COBBLE_ASSIGN(input.file, storage.find(data_location(found.directory, bucket_key)));
    COBBLE_ASSIGN(input.records, read_count(fields, items));
    if (fields.has(md5)) {
      COBBLE_ASSIGN(input.md5, fields.get_string(md5));
    }
    found.inputs.push_back(std::move(input));
  }
  return json.finish();
}

Result<void> check_follows(const DynamoDbExport& earlier, const DynamoDbExport& later) {
  const std::string both = fmt::format("{} and {}", earlier.directory, later.directory);
  if (earlier.table != later.table) {
    return fail(ErrorCode::invalid_argument,
                "{} are exports of different tables; import one at a time", both);
  }
  if (!later.incremental) {
    return fail(ErrorCode::invalid_argument,
                "{} are both exports of the table, and the later is a full one; name one full "
                "export, and only the incremental ones after it",
                both);
  }
  if (!earlier.until.empty() && later.from > earlier.until) {
    return fail(ErrorCode::invalid_argument,
                "{} leave a gap: no export has the changes from {} to {}", both,
                quote(earlier.until), quote(later.from));
  }
  return {};
}

}  // namespace

bool marks_dynamodb_export(std::string_view name) {
  return name == "manifest-files.json" || name == "manifest-summary.json";
}

Result<DynamoDbExport> read_dynamodb_export(Storage& storage, const std::string& directory) {
  DynamoDbExport found{.directory = directory};
  COBBLE_ASSIGN(const std::string summary, read_manifest(storage, directory + "manifest-summary"));
  const auto items = read_summary(summary, found);
  if (!items) {
    return items.error().within(directory + "manifest-summary.json");
  }
  COBBLE_ASSIGN(const std::string files, read_manifest(storage, directory + "manifest-files"));
  if (const auto listed = read_file_list(storage, files, found); !listed) {
    return listed.error().within(directory + "manifest-files.json");
  }
  std::uint64_t listed_items = 0;
  for (const Input& input : found.inputs) {
    listed_items += input.records.value_or(0);
  }
  if (*items && **items != listed_items) {
    return fail(ErrorCode::corrupt,
                "{}manifest-files.json lists {} items, but the export's summary says {}", directory,
                listed_items, **items);
  }
  return found;
}

Result<void> order_dynamodb_exports(std::vector<DynamoDbExport>& exports) {
  std::ranges::sort(exports, {}, [](const DynamoDbExport& one) {
    return std::tie(one.until, one.incremental, one.directory);
  });
  for (std::size_t index = 1; index < exports.size(); ++index) {
    COBBLE_TRY(check_follows(exports[index - 1], exports[index]));
  }
  return {};
}

}  // namespace cobble

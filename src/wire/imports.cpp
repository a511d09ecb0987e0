// POST /import: its request and its reply.
#include <cobble/protocol.hpp>

#include "base/errors.hpp"
#include "wire/fields.hpp"

#include <array>

namespace cobble::protocol {
namespace {

/// A field whose string `parse` turns into `value`.
template <typename T, typename Parse>
Field named(std::string_view name, T& value, Parse parse) {
  return {name, [&value, parse](JsonReader& json) -> Result<void> {
            COBBLE_ASSIGN(const std::string text, json.string());
            COBBLE_ASSIGN(value, parse(text));
            return {};
          }};
}

Result<void> read_sources(JsonReader& json, std::vector<std::string>& sources) {
  const auto read_one = [&] { return read_value(json, sources.emplace_back()); };
  return json.peek() == JsonKind::array ? json.elements(read_one) : read_one();
}

std::string list_of(const std::vector<std::string>& texts) {
  std::string json;
  for (const std::string& text : texts) {
    json.append(json.empty() ? "" : ",").append(json_text(text));
  }
  return '[' + json + ']';
}

}  // namespace

Result<ImportRequest> parse_import_request(std::string_view json) {
  ImportRequest request;
  ImportOptions& options = request.options;
  const std::array fields{
      field("table", request.table),
      Field{"source", [&](JsonReader& in) { return read_sources(in, options.sources); }},
      named("format", options.format, parse_import_format),
      field("key", options.key),
      field("value", options.value),
      field("sort_key", options.sort_key),
      field("plain", options.plain),
      field("text", options.text),
      field("vector", options.vector),
      field("vectors", options.vectors),
      field("order", options.order),
      field("embedding", options.embedding),
      field("time", options.time),
      field("time_format", options.time_format),
      field("event_id", options.event_id),
      named("vector_type", options.vector_type, parse_vector_type),
      field("hash_keys", options.hash_keys),
      field("type", options.type),
      field("partitions", options.partitions),
      named("compression", options.compression, parse_compression),
      field("replace", options.replace),
      field("skip_bad", options.skip_bad),
      named("on_duplicate", options.on_duplicate, parse_on_duplicate),
  };
  COBBLE_TRY(read_message(json, fields, Unknown::refuse));
  if (options.sources.empty()) {
    return fail(ErrorCode::invalid_argument, R"(an import needs a "source")");
  }
  return request;
}

std::string import_reply(std::string_view table, const ImportReport& report) {
  // It begins as the receipt of any commit does.
  std::string json = to_json(CommitReceipt{report.token, report.version});
  json.pop_back();
  return json + fmt::format(R"(,"table":{},"records":{},"pages":{},"bytes_read":{},"skipped":{},)"
                            R"("skipped_examples":{},"ignored_files":{},"ignored_examples":{}}})",
                            json_text(table), report.records, report.pages, report.bytes_read,
                            report.skipped, list_of(report.skipped_examples), report.ignored_files,
                            list_of(report.ignored_examples));
}

}  // namespace cobble::protocol

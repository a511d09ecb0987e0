#include "formats/record_sink.hpp"

#include <cobble/keys.hpp>
#include <cobble/limits.hpp>

#include "base/json_digest.hpp"
#include "formats/event_builder.hpp"
#include "formats/text.hpp"
#include "types/table_rules.hpp"

namespace cobble {
namespace {

/// Each partition keeps room for the most that it ever held, which adds up.
constexpr std::size_t max_kept_bytes = 4 * mebibyte;

std::size_t capacity_bytes(RecordBlock& block) {
  std::size_t bytes = 0;
  for (const RecordRun& run : block.runs()) {
    bytes += run.keys.capacity() + run.values.capacity() +
             (run.entries.capacity() * sizeof(RecordRun::Entry));
  }
  return bytes;
}

}  // namespace

void note_ignored(ImportReport& report, std::string_view label, std::string_view reason) {
  if (++report.ignored_files <= max_examples) {
    report.ignored_examples.push_back(fmt::format("{}: {}", label, reason));
  }
}

RecordSink::RecordSink(const UploadPlan& plan, const ImportOptions& options)
    : plan_(plan), options_(options), type_(table_type(plan.options)), block_(plan) {}

Result<std::string_view> RecordSink::value_from_json(std::string_view json) {
  if (table().type != ValueType::json) {
    JsonReader reader(json);
    return type_.parse(reader, scratch_);
  }
  if (!spans_lines(json)) {
    return json;
  }
  scratch_.clear();
  append_compact_json(scratch_, json);
  return std::string_view(scratch_);
}

Result<void> RecordSink::add(Origin origin, std::string_view key,
                             std::optional<std::string_view> value, KeyForm form) {
  if (table().type == ValueType::events) {
    return fail(ErrorCode::invalid_value,
                "an events table takes records of the json, csv and tsv formats, with --time");
  }
  // An empty key stays empty, and is refused: its hash would hide a missing URL.
  if (options_.hash_keys && form == KeyForm::as_written && !key.empty()) {
    return add(origin, page_key(key), value, KeyForm::hashed);
  }
  if (value) {
    COBBLE_TRY(type_.note_embeddings(*value, embeddings_));
  }
  COBBLE_TRY(block_.add(key, value, origin));
  ++counts_.records;
  return {};
}

Result<void> RecordSink::add_passage(PassageLine line) {
  if (options_.hash_keys && !line.key.empty()) {
    line.key = page_key(line.key);
  }
  COBBLE_TRY(check_key(line.key, table()));
  line.ordinal = seen();
  passages_.push_back(std::move(line));
  ++counts_.records;
  return {};
}

Result<void> RecordSink::add_event(const EventText& text) {
  const auto time =
      parse_time(text.time, options_.time_format ? std::string_view(*options_.time_format) : "");
  if (!time) {
    return time.error().within("field " + quote(text.time_field));
  }
  Event event{text.id, *time, text.event_id.value_or(""), text.items};
  if (!text.event_id) {
    JsonReader items(event.items);
    COBBLE_ASSIGN(const std::uint64_t digest, json_digest(items));
    scratch_.clear();
    fmt::format_to(std::back_inserter(scratch_), "{:016x}", digest);
    event.event_id = scratch_;
  }
  COBBLE_TRY(events::check_event(event, table().events, now_.time_since_epoch().count()));
  append_sortable_event(events_, event, text.event_id.has_value());
  ++counts_.records;
  return {};
}

Result<void> RecordSink::retract(const Error& fault, const std::function<std::string()>& place) {
  --counts_.records;
  return reject(fault, counts_.skipped < max_examples ? place() : "");
}

Result<void> RecordSink::reject(const Error& fault, std::string_view place) {
  if (!options_.skip_bad) {
    return fault.within(place);
  }
  if (++counts_.skipped <= max_examples) {
    counts_.skipped_examples.push_back(fault.within(place).message);
  }
  return {};
}

void RecordSink::hand_over(ImportReport& report) {
  report.records += counts_.records;
  report.skipped += counts_.skipped;
  for (std::string& example : counts_.skipped_examples) {
    if (report.skipped_examples.size() < max_examples) {
      report.skipped_examples.push_back(std::move(example));
    }
  }
  counts_ = {};
  passages_.clear();
  events_.clear();
  now_ = SystemClock().now();
  embeddings_ = table().embeddings;
  if (capacity_bytes(block_) + scratch_.capacity() > max_kept_bytes) {
    RecordBlock fresh(plan_);
    std::swap(block_, fresh);
    std::string().swap(scratch_);
  }
}

}  // namespace cobble

// Where a format puts the records of one chunk.
#pragma once

#include <cobble/events.hpp>
#include <cobble/import.hpp>
#include <cobble/upload.hpp>

#include "base/clock.hpp"
#include "formats/passage_line.hpp"
#include "log/record_block.hpp"
#include "types/table_type.hpp"

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cobble {

/// How many skipped records or ignored files a report names.
inline constexpr std::size_t max_examples = 10;

void note_ignored(ImportReport& report, std::string_view label, std::string_view reason);

inline bool reads_events(const ImportOptions& options) {
  return options.time || options.time_format || options.event_id ||
         options.type == ValueType::events;
}

/// Whether `hash_keys` still applies to a key.
enum class KeyForm : std::uint8_t { as_written, hashed };

class RecordSink {
 public:
  /// Keeps references to both.
  RecordSink(const UploadPlan& plan, const ImportOptions& options);

  [[nodiscard]] const TableOptions& table() const { return plan_.options; }
  [[nodiscard]] const TableType& type() const { return type_; }

  /// The raw form of `json`, which is known to be valid, as a view of it or of this object.
  /// JSON that spans lines is compacted, so that line ends and indentation make no difference.
  Result<std::string_view> value_from_json(std::string_view json);

  /// Adds a raw value that is valid for the table, or a delete. An error is the record's fault.
  Result<void> add(Origin origin, std::string_view key, std::optional<std::string_view> value,
                   KeyForm form = KeyForm::as_written);
  /// Counts a bad record, or fails if bad records are not to be skipped.
  Result<void> reject(const Error& fault, std::string_view place);

  /// The same for a passage, which is held for a `PageBuilder`.
  Result<void> add_passage(PassageLine line);
  /// Rejects a passage after all. `place` is called only if it is needed.
  Result<void> retract(const Error& fault, const std::function<std::string()>& place);

  struct EventText {
    std::string_view id{};
    std::string_view time{};
    std::string_view time_field{};
    std::optional<std::string_view> event_id{};
    std::string_view items{};  ///< Compact JSON.
  };
  /// The same for an event, which is held for an `EventBuilder`.
  Result<void> add_event(const EventText& text);

  /// Its records, good and bad.
  [[nodiscard]] std::uint64_t seen() const { return counts_.records + counts_.skipped; }
  /// The table's, and those of its records.
  [[nodiscard]] const Embeddings& embeddings() const { return embeddings_; }
  std::vector<PassageLine>& passages() { return passages_; }
  [[nodiscard]] std::string_view events() const { return events_; }
  RecordBlock& block() { return block_; }
  /// Adds its counts to `report` and becomes ready for another chunk.
  void hand_over(ImportReport& report);

 private:
  const UploadPlan& plan_;
  const ImportOptions& options_;
  const TableType& type_;
  RecordBlock block_;
  std::vector<PassageLine> passages_;
  std::string events_;
  EventTime now_ = SystemClock().now();
  Embeddings embeddings_ = plan_.options.embeddings;
  ImportReport counts_;
  std::string scratch_;
};

}  // namespace cobble

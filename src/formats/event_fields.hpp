// Reads a record of an import as an event.
#pragma once

#include "formats/json_fields.hpp"
#include "formats/record_sink.hpp"

#include <array>

namespace cobble {

class EventFields {
 public:
  /// Keeps a reference to `options`.
  explicit EventFields(const ImportOptions& options);

  /// Consumes the next object of `json`, a reader of `text`.
  Result<void> add(JsonReader& json, std::string_view text, RecordSink& records);

 private:
  Result<std::string_view> text_of(std::size_t field, std::string& scratch,
                                   std::string_view option);
  Result<std::string_view> items();

  const ImportOptions& options_;
  JsonFields fields_;
  std::size_t id_;
  std::size_t time_;
  std::size_t event_id_;
  std::size_t items_;
  std::size_t notes_;
  std::array<std::string, 5> scratch_;
  std::vector<std::pair<std::size_t, std::size_t>> cuts_;
};

}  // namespace cobble

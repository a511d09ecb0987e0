// Reads a JSON object as a passage.
#pragma once

#include "formats/json_fields.hpp"
#include "formats/record_sink.hpp"

#include <optional>
#include <string>
#include <vector>

namespace cobble {

class PassageFields {
 public:
  /// Asks `fields` for the text, the vector and the order that `options` names, and keeps a
  /// reference to it. `key` is a field that it has been asked for already.
  PassageFields(JsonFields& fields, std::size_t key, const ImportOptions& options,
                OrderKind strings = OrderKind::text);
  PassageFields(const PassageFields&) = delete;
  PassageFields& operator=(const PassageFields&) = delete;

  /// Adds the object that `fields` has just read.
  Result<void> add(std::string_view key, Origin origin, RecordSink& records);

 private:
  Result<void> read_vector(JsonReader& json);
  Result<void> read_order(PassageLine& line) const;
  Result<void> read_other_fields(PassageLine& line) const;

  JsonFields& fields_;
  std::size_t key_;
  std::size_t text_;
  std::optional<std::size_t> vector_;
  std::optional<std::size_t> order_;
  bool needs_vector_;
  OrderKind strings_;
  std::vector<float> values_;
  std::string unescaped_;
};

}  // namespace cobble

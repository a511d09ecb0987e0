// All that differs between types of table. Nothing outside this folder branches on a type.
#pragma once

#include <cobble/result.hpp>
#include <cobble/table_options.hpp>
#include <cobble/values.hpp>

#include "base/json.hpp"

#include <span>
#include <string>
#include <string_view>

namespace cobble {

/// A "raw" value is what is stored, and what the library and the binary protocols carry.
/// Where a function takes `scratch`, its result is a view of its input or of `scratch`.
class TableType {
 public:
  virtual ~TableType() = default;

  virtual Result<void> validate(std::string_view raw) const = 0;

  /// Consumes the next value of `json` and gives its raw form, which needs no `validate`.
  virtual Result<std::string_view> parse(JsonReader& json, std::string& scratch) const = 0;

  /// The JSON form of a valid raw value.
  virtual std::string_view render(std::string_view raw, std::string& scratch) const = 0;
  /// Whether that form is a string whose parts `render` gives for slices of 3n bytes.
  [[nodiscard]] virtual bool renders_in_slices() const { return false; }

  /// Whether a table must see each value that it takes, to learn its `TableOptions::embeddings`.
  [[nodiscard]] virtual bool has_embeddings() const { return false; }
  /// Adds those of a raw value. Fails if they disagree with `known`.
  virtual Result<void> note_embeddings(std::string_view /*raw*/, Embeddings& /*known*/) const {
    return {};
  }

  /// Evaluates a query's operation on the values that it read. By default there are none.
  virtual Result<Values> evaluate(std::string_view operation, const Values& values,
                                  const TableOptions& table) const;

  /// To spread a query over nodes, send each this operation, join their results in the order of
  /// the keys, and pass those to `finish_spread` with the whole operation.
  [[nodiscard]] virtual std::string spread(std::string_view operation) const {
    return std::string(operation);
  }
  virtual Result<Values> finish_spread(std::string_view /*operation*/, Values joined) const {
    return joined;
  }
};

/// Each type is a static object. `vector_type` is the one that `parse` stores for pages.
const TableType& table_type(ValueType type, VectorType vector_type = VectorType::f32);
inline const TableType& table_type(const TableOptions& options) {
  return table_type(options.type, options.vector_type);
}

}  // namespace cobble

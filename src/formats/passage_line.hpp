// A record that is one passage of a page, on its way to the others.
#pragma once

#include <cobble/import.hpp>

#include "batch/record_run.hpp"

#include <cstdint>
#include <string>
#include <vector>

namespace cobble {

inline bool reads_passages(const ImportOptions& options) {
  return options.text || options.vector || options.vectors || options.order || options.embedding;
}

/// What the field named by `order` held.
enum class OrderKind : std::uint8_t {
  number,
  text,
  cell,  ///< Of a CSV file, which does not say whether it is a number.
};

struct PassageLine {
  std::string key{};
  Origin origin{};
  std::uint64_t ordinal = 0;  ///< How many records of its chunk, good or bad, come before it.
  OrderKind order_kind = OrderKind::text;
  std::string order{};
  std::string page_fields{};
  std::string text{};
  std::string fields{};
  std::vector<float> vector{};  ///< Empty if it has none.
};

}  // namespace cobble

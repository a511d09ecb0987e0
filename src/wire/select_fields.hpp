// What /select asks for besides what /batch_get does.
#pragma once

#include <cobble/select.hpp>

#include "wire/fields.hpp"

#include <optional>
#include <string>
#include <vector>

namespace cobble::protocol {

class SelectFields {
 public:
  /// They refer to this object.
  std::vector<Field> fields();
  /// Once they are read.
  [[nodiscard]] Result<std::string> operation() const;

 private:
  Result<void> claim_vector();
  Result<void> read_base64(JsonReader& json);

  bool has_vector_ = false;
  std::vector<float> vector_;
  std::optional<std::uint32_t> top_k_;
  std::optional<std::string> metric_;
  std::optional<std::string> embedding_;
  std::optional<std::uint64_t> max_bytes_;
  bool with_fields_ = false;
};

}  // namespace cobble::protocol

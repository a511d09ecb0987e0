// The rows of a matrix that NumPy has saved, read once, in order.
#pragma once

#include "formats/storage.hpp"

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace cobble {

/// Its errors name the file.
class NpyRows {
 public:
  static Result<NpyRows> open(const std::string& source, const ImportOptions& options,
                              const std::stop_token& stop);

  [[nodiscard]] const std::string& label() const { return label_; }
  [[nodiscard]] std::uint64_t size() const { return rows_; }

  /// Reads on to `row`, which must be below `size()` and not before the last one asked for.
  Result<void> advance_to(std::uint64_t row);
  /// That row. An error is the fault of the row alone.
  Result<void> values(std::vector<float>& out) const;
  /// Fails unless the file ends with its last row.
  Result<void> finish();

 private:
  Result<void> read_header();
  Result<void> interpret(std::string_view header);
  /// Replaces `bytes_`.
  Result<void> read(std::size_t count);

  std::string label_;
  std::shared_ptr<Storage> storage_;
  std::unique_ptr<ByteStream> stored_;
  std::unique_ptr<ByteStream> plain_;
  std::uint64_t rows_ = 0;
  std::size_t columns_ = 0;
  std::size_t element_bytes_ = 0;  // 1 for integers; 2, 4 or 8 for floats.
  bool big_endian_ = false;
  std::uint64_t rows_read_ = 0;
  std::string bytes_;
};

}  // namespace cobble

#include "formats/npy_rows.hpp"

#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "formats/decompress.hpp"
#include "formats/text.hpp"
#include "types/pages/elements.hpp"
#include "types/pages/layout.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace cobble {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr std::size_t max_header_bytes = 64 * kibibyte;

/// What follows `name` in the header, which is a Python dictionary.
std::string_view after(std::string_view header, std::string_view name) {
  const std::size_t colon = header.find(':', header.find(name));
  return colon == nowhere ? std::string_view() : trim(header.substr(colon + 1));
}

std::vector<std::uint64_t> sizes_in(std::string_view tuple) {
  std::vector<std::uint64_t> sizes;
  for (std::size_t at = 0; (at = tuple.find_first_of("-0123456789", at)) != nowhere;) {
    const auto [end, error] = std::from_chars(&tuple[at], tuple.end(), sizes.emplace_back());
    if (error != std::errc()) {
      return {};
    }
    at = end - tuple.begin();
  }
  return sizes;
}

Result<void> narrow(std::string_view doubles, std::span<float> values) {
  bool underflowed = false;
  for (std::size_t index = 0; index < values.size(); ++index) {
    const auto wide = pages::load<double>(doubles, index);
    values[index] = static_cast<float>(wide);
    if (std::isfinite(wide) && !std::isfinite(values[index])) {
      return fail(ErrorCode::invalid_value, "element {} is {}; f32 holds at most 3.4e38", index,
                  wide);
    }
    underflowed = underflowed || (wide != 0 && values[index] == 0);
  }
  if (underflowed && pages::peak_of(values) == 0) {
    return fail(ErrorCode::invalid_value, "every number is too small for f32");
  }
  return {};
}

void widen(std::string_view halves, std::span<float> values) {
  pages::load_vector(&halves.front(), VectorType::f16, 0, values);
  // No page holds infinity or NaN, so they load as the numbers that would follow the largest.
  constexpr float infinity = 65536;
  for (float& value : values) {
    if (std::abs(value) >= infinity) {
      value *= std::abs(value) == infinity ? INFINITY : NAN;
    }
  }
}

}  // namespace

Result<NpyRows> NpyRows::open(const std::string& source, const ImportOptions& options,
                              const std::stop_token& stop) {
  NpyRows rows;
  COBBLE_ASSIGN(rows.storage_, storage_for(source, options, stop));
  COBBLE_ASSIGN(const StoredFile file, rows.storage_->find(source));
  rows.label_ = file.label();
  COBBLE_ASSIGN(rows.stored_, rows.storage_->open(file));
  COBBLE_ASSIGN(rows.plain_, decompressed(*rows.stored_, rows.label_));
  COBBLE_TRY(rows.read_header());
  return rows;
}

Result<void> NpyRows::read(std::size_t count) {
  bytes_.clear();
  COBBLE_ASSIGN(const std::size_t got, plain_->append_to(bytes_, count));
  return got == count ? Result<void>() : fail(ErrorCode::corrupt, "{} is cut short", label_);
}

Result<void> NpyRows::read_header() {
  COBBLE_TRY(plain_->append_to(bytes_, npy_magic.size()));
  if (bytes_ != npy_magic) {
    return fail(ErrorCode::invalid_argument, "{} is {}; save one array with numpy.save", label_,
                bytes_.starts_with("PK") ? "a .npz archive" : "not a .npy file");
  }
  COBBLE_TRY(read(2));
  const int version = static_cast<unsigned char>(bytes_[0]);
  COBBLE_TRY(read(version == 1 ? 2 : 4));
  bytes_.resize(4);
  const auto header_bytes = ByteReader(bytes_).fixed<std::uint32_t>();
  if (version < 1 || version > 3 || header_bytes > max_header_bytes) {
    return fail(ErrorCode::invalid_argument, "{} has a header of no known version of .npy", label_);
  }
  COBBLE_TRY(read(header_bytes));
  const Result<void> understood = interpret(bytes_);
  return understood ? understood : understood.error().within(label_);
}

Result<void> NpyRows::interpret(std::string_view header) {
  // Such as '<f4': the byte order, the kind and the size.
  const std::string_view described = after(header, "descr");
  const std::string_view type = described.substr(0, described.find(','));
  constexpr auto known = std::to_array<std::string_view>({"i1", "f2", "f4", "f8"});
  if (type.size() != 5 || !std::ranges::contains(known, type.substr(2, 2))) {
    return fail(ErrorCode::invalid_argument,
                "its elements have the type {}; save float32, float16, float64 or int8",
                quote(type));
  }
  big_endian_ = type[1] == '>';
  element_bytes_ = type[3] - '0';
  if (!after(header, "fortran_order").starts_with("False")) {
    return fail(ErrorCode::invalid_argument,
                "it is stored column by column; save numpy.ascontiguousarray(vectors)");
  }
  std::string_view shape = after(header, "shape");
  shape = shape.substr(0, shape.find(')') + 1);
  const std::vector<std::uint64_t> sizes = sizes_in(shape);
  if (sizes.size() != 2) {
    return fail(ErrorCode::invalid_argument, "its shape is {}, and not (passages, dimensions)",
                quote(shape));
  }
  rows_ = sizes[0];
  columns_ = sizes[1];
  return pages::check_dimensions(columns_);
}

Result<void> NpyRows::advance_to(std::uint64_t row) {
  for (; rows_read_ <= row; ++rows_read_) {
    COBBLE_TRY(read(columns_ * element_bytes_));
    for (std::size_t at = 0; big_endian_ && at < bytes_.size(); at += element_bytes_) {
      std::ranges::reverse(std::span(bytes_).subspan(at, element_bytes_));
    }
  }
  return {};
}

Result<void> NpyRows::values(std::vector<float>& out) const {
  out.resize(columns_);
  if (element_bytes_ == sizeof(double)) {
    return narrow(bytes_, out);
  }
  if (element_bytes_ == 2) {
    widen(bytes_, out);
  } else {
    pages::load_vector(bytes_.data(), element_bytes_ == 1 ? VectorType::int8 : VectorType::f32,
                       pages::peak_code, out);
  }
  return {};
}

Result<void> NpyRows::finish() {
  if (rows_ > 0) {
    COBBLE_TRY(advance_to(rows_ - 1));
  }
  COBBLE_ASSIGN(const std::size_t more, plain_->append_to(bytes_, 1));
  if (more > 0) {
    return fail(ErrorCode::invalid_argument, "{} goes on after its {} rows; save one array", label_,
                rows_);
  }
  return {};
}

}  // namespace cobble

#include "formats/built_file_stream.hpp"

#include "base/errors.hpp"

#include <array>

namespace cobble {
namespace {

/// Small enough to stay in the processor's cache while it is read, checked and written.
constexpr std::uint64_t piece_bytes = 256 * kibibyte;

}  // namespace

Result<std::string_view> BuiltFileStream::next() {
  piece_.resize(std::min(piece_bytes, listed_.bytes - offset_));
  if (piece_.empty()) {
    return std::string_view();
  }
  COBBLE_ASSIGN(const std::size_t count, source_->read(piece_));
  if (count == 0) {
    return fail(ErrorCode::corrupt, "the file is cut short: it has {} of its {} bytes", offset_,
                listed_.bytes);
  }
  const std::string_view piece(piece_.data(), count);
  if (offset_ + count > listed_.directory_offset) {
    tail_ += piece.substr(std::max(listed_.directory_offset, offset_) - offset_);
  }
  offset_ += count;
  if (offset_ == listed_.bytes) {
    COBBLE_TRY(check_ending());
  }
  return piece;
}

Result<void> BuiltFileStream::check_ending() {
  const std::string_view tail = tail_;
  std::array<char, 1> beyond{};
  COBBLE_ASSIGN(const std::size_t more, source_->read(beyond));
  const auto summary = decode_footer(tail.substr(tail.size() - batch_footer_bytes), listed_.bytes);
  ByteReader last(tail.substr(tail.size() - sizeof listed_.checksum));
  if (more > 0 || !summary || last.fixed<std::uint64_t>() != listed_.checksum ||
      summary->directory_offset != listed_.directory_offset || summary->partitions != partitions_) {
    return fail(ErrorCode::corrupt, "the file is damaged, or not the one that its manifest lists");
  }
  summary_ = *summary;
  return {};
}

}  // namespace cobble

#include "formats/decompress.hpp"

#include "base/errors.hpp"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

namespace cobble {
namespace {

/// Gives back the bytes that were read to recognise a stream, and then the rest.
class PlainStream final : public ByteStream {
 public:
  PlainStream(ByteStream& stored, std::string head) : stored_(stored), head_(std::move(head)) {}

  Result<std::size_t> read(std::span<char> buffer) override {
    if (head_.empty()) {
      return stored_.read(buffer);
    }
    const std::size_t count = head_.copy(buffer.data(), buffer.size());
    head_.erase(0, count);
    return count;
  }

 private:
  ByteStream& stored_;
  std::string head_;
};

class DecodingStream : public ByteStream {
 public:
  DecodingStream(ByteStream& stored, std::string head, std::string label)
      : stored_(stored), buffer_(std::move(head)), input_(buffer_), label_(std::move(label)) {}
  DecodingStream(const DecodingStream&) = delete;
  DecodingStream& operator=(const DecodingStream&) = delete;

  Result<std::size_t> read(std::span<char> buffer) final {
    while (true) {
      if (input_.empty()) {
        buffer_.clear();
        COBBLE_TRY(stored_.append_to(buffer_, 128 * kibibyte));
        input_ = buffer_;
      }
      const bool ended = input_.empty();
      if (ended && between_frames_) {
        return std::size_t{0};
      }
      const auto step = decode(input_, buffer);
      if (!step) {
        return step.error().within(label_);
      }
      input_.remove_prefix(step->taken);
      between_frames_ = step->frame_ended;
      if (step->given > 0) {
        return step->given;
      }
      if (ended && !between_frames_) {
        return fail(ErrorCode::corrupt, "{}: the compressed data is cut short", label_);
      }
    }
  }

 protected:
  struct Step {
    std::size_t taken;
    std::size_t given;
    bool frame_ended;
  };

  virtual Result<Step> decode(std::string_view input, std::span<char> output) = 0;

 private:
  ByteStream& stored_;
  std::string buffer_;
  std::string_view input_;  // What is left of `buffer_`.
  std::string label_;
  bool between_frames_ = false;
};

class GzipStream final : public DecodingStream {
 public:
  using DecodingStream::DecodingStream;
  ~GzipStream() override { ::inflateEnd(&state_); }

 private:
  Result<Step> decode(std::string_view input, std::span<char> output) override {
    constexpr int with_gzip_header = 16;
    if (state_.state == nullptr && inflateInit2(&state_, MAX_WBITS + with_gzip_header) != Z_OK) {
      return fail(ErrorCode::internal, "out of memory");
    }
    if (state_.total_in == 0 && input.starts_with('\0')) {  // Padding, which gzip too allows.
      return Step{std::min(input.find_first_not_of('\0'), input.size()), 0, true};
    }
    state_.next_in = reinterpret_cast<const Bytef*>(input.data());
    state_.avail_in = static_cast<uInt>(input.size());
    state_.next_out = reinterpret_cast<Bytef*>(output.data());
    state_.avail_out = static_cast<uInt>(output.size());
    const int outcome = ::inflate(&state_, Z_NO_FLUSH);
    if (outcome != Z_OK && outcome != Z_STREAM_END && outcome != Z_BUF_ERROR) {
      return fail(ErrorCode::corrupt, "the gzip data is damaged: {}",
                  state_.msg != nullptr ? state_.msg : ::zError(outcome));
    }
    const Step step{input.size() - state_.avail_in, output.size() - state_.avail_out,
                    outcome == Z_STREAM_END};
    if (step.frame_ended) {
      ::inflateReset(&state_);
    }
    return step;
  }

  z_stream state_{};
};

class ZstdStream final : public DecodingStream {
 public:
  using DecodingStream::DecodingStream;
  ~ZstdStream() override { ::ZSTD_freeDCtx(state_); }

 private:
  Result<Step> decode(std::string_view input, std::span<char> output) override {
    if (state_ == nullptr) {
      return fail(ErrorCode::internal, "out of memory");
    }
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    ZSTD_outBuffer to{output.data(), output.size(), 0};
    const std::size_t outcome = ::ZSTD_decompressStream(state_, &to, &from);
    if (::ZSTD_isError(outcome) != 0) {
      return fail(ErrorCode::corrupt, "the zstd data cannot be decoded: {}",
                  ::ZSTD_getErrorName(outcome));
    }
    return Step{from.pos, to.pos, outcome == 0};
  }

  ZSTD_DCtx* state_ = ::ZSTD_createDCtx();
};

}  // namespace

Result<std::unique_ptr<ByteStream>> decompressed(ByteStream& stored, std::string label) {
  std::string head;
  COBBLE_TRY(stored.append_to(head, 4));
  if (head.starts_with("\x1f\x8b")) {
    return {std::make_unique<GzipStream>(stored, std::move(head), std::move(label))};
  }
  // The second is a skippable frame, with which pzstd begins.
  if (head == "\x28\xb5\x2f\xfd" || head == "\x50\x2a\x4d\x18") {
    return {std::make_unique<ZstdStream>(stored, std::move(head), std::move(label))};
  }
  return {std::make_unique<PlainStream>(stored, std::move(head))};
}

}  // namespace cobble

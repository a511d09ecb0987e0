#include "batch/codec.hpp"

#include "base/errors.hpp"
#include "base/hash.hpp"

#include <zstd.h>

#include <algorithm>
#include <memory>

namespace cobble {
namespace {

constexpr int zstd_level = 3;
constexpr std::size_t least_compressible_bytes = 64;

/// Empty unless it saves an eighth.
std::string_view compress(std::string_view plain, std::string& scratch) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  const std::size_t room = plain.size() - (plain.size() / 8);
  scratch.resize(std::max(scratch.size(), room));
  const std::size_t size = ZSTD_compressCCtx(context.get(), scratch.data(), room, plain.data(),
                                             plain.size(), zstd_level);
  return {scratch.data(), ZSTD_isError(size) != 0 ? 0 : size};
}

}  // namespace

EncodedValue encode_value(std::string_view plain, Compression compression, std::string& scratch) {
  const bool worth_trying =
      compression == Compression::zstd && plain.size() >= least_compressible_bytes;
  const std::string_view compressed = worth_trying ? compress(plain, scratch) : std::string_view();
  const std::string_view stored = compressed.empty() ? plain : compressed;
  return {.description = {.checksum = checksum(stored),
                          .stored_size = static_cast<std::uint32_t>(stored.size()),
                          .plain_size = static_cast<std::uint32_t>(plain.size()),
                          .codec = compressed.empty() ? Codec::plain : Codec::zstd},
          .stored = stored};
}

Result<void> check_stored(const StoredValue& description, std::string_view stored) {
  if (stored.size() != description.stored_size || checksum(stored) != description.checksum) {
    return fail(ErrorCode::corrupt, "the value is damaged: its checksum differs");
  }
  return {};
}

Result<void> decode_value(const StoredValue& description, std::string_view stored,
                          std::span<char> plain) {
  if (description.codec == Codec::plain) {
    stored.copy(plain.data(), plain.size());
    return {};
  }
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  if (ZSTD_decompressDCtx(context.get(), plain.data(), plain.size(), stored.data(),
                          stored.size()) != plain.size()) {
    return fail(ErrorCode::corrupt, "the value is damaged: it does not decompress");
  }
  return {};
}

}  // namespace cobble

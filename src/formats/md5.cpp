#include "formats/md5.hpp"

#include "base/errors.hpp"
#include "base/text.hpp"

// OpenSSL's newer interface withholds MD5 in FIPS mode, though here it only detects damage.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/md5.h>

namespace cobble {
namespace {

class Md5Stream final : public ByteStream {
 public:
  Md5Stream(std::unique_ptr<ByteStream> stream, std::string expected, std::string label,
            std::string_view claim)
      : stream_(std::move(stream)),
        expected_(std::move(expected)),
        label_(std::move(label)),
        claim_(claim) {
    ::MD5_Init(&state_);
  }

  Result<std::size_t> read(std::span<char> buffer) override {
    COBBLE_ASSIGN(const std::size_t got, stream_->read(buffer));
    ::MD5_Update(&state_, buffer.data(), got);
    if (got == 0) {
      COBBLE_TRY(check());
    }
    return got;
  }

 private:
  Result<void> check() const {
    std::string digest(MD5_DIGEST_LENGTH, '\0');
    MD5_CTX ending = state_;  // The end may be read more than once.
    ::MD5_Final(reinterpret_cast<unsigned char*>(digest.data()), &ending);
    std::string found;
    append_base64(found, digest);
    if (found != expected_ && to_hex(digest) != expected_) {
      return fail(ErrorCode::corrupt, "{}: its MD5 checksum is {}, but {} {}; download it again",
                  label_, quote(expected_.size() == 2 * digest.size() ? to_hex(digest) : found),
                  claim_, quote(expected_));
    }
    return {};
  }

  std::unique_ptr<ByteStream> stream_;
  std::string expected_;
  std::string label_;
  std::string claim_;
  MD5_CTX state_{};
};

}  // namespace

std::unique_ptr<ByteStream> checking_md5(std::unique_ptr<ByteStream> stream, std::string expected,
                                         std::string label, std::string_view claim) {
  return std::make_unique<Md5Stream>(std::move(stream), std::move(expected), std::move(label),
                                     claim);
}

}  // namespace cobble

#include "objects/s3/bucket_folder.hpp"

#include "base/errors.hpp"
#include "objects/s3/download.hpp"
#include "objects/s3/replies.hpp"
#include "objects/s3/upload.hpp"

#include <algorithm>

namespace cobble::s3 {
namespace {

class BucketFolder final : public Folder {
 public:
  BucketFolder(std::unique_ptr<Bucket> bucket, const Address& address, FileSystem& files,
               std::stop_token stop)
      : bucket_(std::move(bucket)),
        location_("s3://" + address.bucket + (address.key.empty() ? "" : "/" + address.key)),
        prefix_(address.key.empty() ? "" : address.key + '/'),
        files_(files),
        stop_(std::move(stop)) {}

  [[nodiscard]] std::string location() const override { return location_; }

  Result<void> put_file(std::string_view name, const Path& path) override {
    COBBLE_ASSIGN(const auto file, files_.open(path, ReadMode::buffered));
    return put(name, file->size(), [&](std::uint64_t offset, std::size_t count) {
      return file->read_string(offset, count);
    });
  }

  Result<void> put_string(std::string_view name, std::string_view bytes) override {
    return put(name, bytes.size(), [&](std::uint64_t offset, std::size_t count) {
      return std::string(bytes.substr(offset, count));
    });
  }

  Result<std::uint64_t> size_of(std::string_view name) override {
    COBBLE_ASSIGN(const std::string key, key_of(name));
    HttpReply reply;
    COBBLE_TRY(naming("find", key, bucket_->call({.method = "HEAD", .key = key}, reply, stop_)));
    const auto size = parse_number(field(reply.headers, "content-length"));
    if (!size) {
      return fail(ErrorCode::unavailable, "the server gives no size for {}", bucket_->label(key));
    }
    return *size;
  }

  Result<std::unique_ptr<PieceStream>> open(std::string_view name) override {
    COBBLE_ASSIGN(std::string key, key_of(name));
    return download(*bucket_, std::move(key), stop_);
  }

  Result<void> list(std::string_view below, const Visitor& visit) override {
    const std::string prefix = prefix_ + std::string(below);
    ListPage page;
    do {
      COBBLE_TRY(naming("list", prefix, turn_page(prefix, page)));
      for (const ListPage::Object& object : page.objects) {
        // Consoles show a directory by making an empty object of its name.
        if (object.size > 0 || !object.key.ends_with('/')) {
          COBBLE_TRY(visit(std::string_view(object.key).substr(prefix_.size()), object.size));
        }
      }
    } while (!page.next_token.empty());
    return {};
  }

  Result<void> remove(std::string_view name) override {
    COBBLE_ASSIGN(const std::string key, key_of(name));
    HttpReply reply;
    const Result<void> removed = bucket_->call({.method = "DELETE", .key = key}, reply, stop_);
    const bool absent = !removed && removed.error().code == ErrorCode::not_found;
    return absent ? Result<void>() : naming("remove", key, removed);
  }

 private:
  Result<std::string> key_of(std::string_view name) const {
    constexpr std::size_t max_bytes = 1024;
    std::string key = prefix_ + std::string(name);
    if (name.empty() || key.size() > max_bytes) {  // Without a key, a call means the whole bucket.
      return fail(ErrorCode::invalid_argument, "{} is not an S3 key, which has 1 to {} bytes",
                  quote(key), max_bytes);
    }
    return key;
  }

  Result<void> naming(std::string_view verb, std::string_view key,
                      const Result<void>& outcome) const {
    return outcome ? outcome
                   : outcome.error().within(fmt::format("cannot {} {}", verb, bucket_->label(key)));
  }

  Result<void> put(std::string_view name, std::uint64_t size, const ReadPart& read) {
    COBBLE_ASSIGN(const std::string key, key_of(name));
    return naming("write", key, upload(*bucket_, key, size, read, stop_));
  }

  Result<void> turn_page(const std::string& prefix, ListPage& page) {
    const std::string token = page.next_token;
    Call call{.query = {{"list-type", "2"}, {"encoding-type", "url"}, {"prefix", prefix}}};
    if (!token.empty()) {
      call.query["continuation-token"] = token;
    }
    call.accept = [&](const HttpReply& reply) -> Result<void> {
      COBBLE_ASSIGN(page, ListPage::parse(reply.body));
      const auto strays = [&](const auto& object) { return !object.key.starts_with(prefix); };
      if ((!token.empty() && page.next_token == token) ||
          std::ranges::any_of(page.objects, strays)) {
        return fail(ErrorCode::unavailable, "the server sent another page than the one asked for");
      }
      return {};
    };
    HttpReply reply;
    return bucket_->call(call, reply, stop_);
  }

  std::unique_ptr<Bucket> bucket_;
  std::string location_;
  std::string prefix_;
  FileSystem& files_;
  std::stop_token stop_;
};

}  // namespace

Result<std::unique_ptr<Folder>> open_bucket_folder(std::string_view location, FileSystem& files,
                                                   std::stop_token stop) {
  COBBLE_ASSIGN(Address address, Address::parse(location));
  address.key.erase(address.key.find_last_not_of('/') + 1);
  COBBLE_ASSIGN(auto bucket, Bucket::open(address.bucket));
  return {std::make_unique<BucketFolder>(std::move(bucket), address, files, std::move(stop))};
}

}  // namespace cobble::s3

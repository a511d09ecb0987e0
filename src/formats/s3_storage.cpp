#include "formats/s3_storage.hpp"

#include "base/errors.hpp"
#include "formats/build_manifest.hpp"
#include "formats/md5.hpp"
#include "objects/folder.hpp"
#include "objects/s3/settings.hpp"

namespace cobble {
namespace {

template <typename T>
Result<T> as_import(Result<T> result) {
  if (!result && result.error().code == ErrorCode::cancelled) {
    return import_cancelled();
  }
  return result;
}

class ObjectStream final : public ByteStream {
 public:
  explicit ObjectStream(std::unique_ptr<PieceStream> pieces) : pieces_(std::move(pieces)) {}

  Result<std::size_t> read(std::span<char> buffer) override {
    if (rest_.empty()) {
      COBBLE_ASSIGN(rest_, as_import(pieces_->next()));
    }
    const std::size_t count = rest_.copy(buffer.data(), buffer.size());
    rest_.remove_prefix(count);
    return count;
  }

 private:
  std::unique_ptr<PieceStream> pieces_;
  std::string_view rest_;
};

class S3Storage final : public Storage {
 public:
  explicit S3Storage(std::unique_ptr<Folder> bucket)
      : bucket_(std::move(bucket)), root_(bucket_->location() + '/') {}

  Result<void> list(const std::string& location, const FileVisitor& visit) override {
    COBBLE_ASSIGN(const s3::Address address, s3::Address::parse(location));
    if (address.key.empty() || address.key.ends_with('/')) {
      return as_import(list_below(address.key, location, visit));
    }
    // Asking for the object first needs no right to list the bucket.
    const Result<std::uint64_t> size = as_import(bucket_->size_of(address.key));
    if (!size && !may_be_prefix(size.error().code)) {
      return size.error();
    }
    if (size && *size > 0) {
      return visit({.location = location, .size = *size});
    }
    // Some tools mark a directory with an empty object of its name.
    bool has_files = false;
    Result<void> listed = list_below(address.key + '/', location, [&](const StoredFile& file) {
      has_files = true;
      return visit(file);
    });
    if (size && !has_files && may_be_prefix(listed.error().code)) {
      return visit({.location = location, .size = 0});
    }
    return as_import(std::move(listed));
  }

  Result<std::unique_ptr<ByteStream>> open(const StoredFile& file) override {
    COBBLE_ASSIGN(auto pieces, as_import(bucket_->open(file.location.substr(root_.size()))));
    const std::optional<std::string> md5 = pieces->md5();
    std::unique_ptr<ByteStream> stream = std::make_unique<ObjectStream>(std::move(pieces));
    if (md5 && !file.name().ends_with(built_file_suffix)) {  // Those have a faster checksum.
      return checking_md5(std::move(stream), *md5, file.label(), "its ETag is");
    }
    return stream;
  }

 private:
  /// A refused HEAD has no body to say why. If it matters, the listing will.
  static bool may_be_prefix(ErrorCode code) {
    return code == ErrorCode::not_found || code == ErrorCode::forbidden ||
           code == ErrorCode::invalid_argument;
  }

  Result<void> list_below(const std::string& prefix, const std::string& location,
                          const FileVisitor& visit) {
    bool found = false;
    COBBLE_TRY(bucket_->list(prefix, [&](std::string_view key, std::uint64_t size) {
      found = true;
      return visit({.location = root_ + std::string(key),
                    .relative = std::string(key.substr(prefix.size())),
                    .size = size});
    }));
    if (!found) {
      return fail(ErrorCode::not_found, "there is no object at or below {}",
                  StoredFile{.location = location}.label());
    }
    return {};
  }

  std::unique_ptr<Folder> bucket_;
  std::string root_;
};

}  // namespace

Result<std::shared_ptr<Storage>> s3_storage(std::string_view source, std::stop_token stop) {
  COBBLE_ASSIGN(const s3::Address address, s3::Address::parse(source));
  COBBLE_ASSIGN(auto bucket,
                open_folder("s3://" + address.bucket, real_file_system(), std::move(stop)));
  return {std::make_shared<S3Storage>(std::move(bucket))};
}

}  // namespace cobble

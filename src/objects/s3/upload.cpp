#include "objects/s3/upload.hpp"

#include "base/bytes.hpp"
#include "base/errors.hpp"
#include "base/random.hpp"
#include "base/task_group.hpp"
#include "objects/s3/replies.hpp"

#include <tuple>

namespace cobble::s3 {
namespace {

constexpr std::uint64_t usual_part_bytes = 8 * mebibyte;
constexpr std::uint64_t max_parts = 10'000;
constexpr unsigned parts_at_a_time = 4;
constexpr const char* mark_header = "x-amz-meta-cobble-upload";

/// A stored object or part has an ETag, and an error that came as a 200 has none.
Result<void> has_etag(const HttpReply& reply) {
  if (field(reply.headers, "etag").empty()) {
    return fail(ErrorCode::unavailable, "the server did not confirm the upload with an ETag");
  }
  return {};
}

class MultipartUpload {
 public:
  MultipartUpload(Bucket& bucket, const std::string& key, const std::stop_token& stop)
      : bucket_(bucket), key_(key), stop_(stop) {}

  Result<void> run(std::uint64_t size, const ReadPart& read) {
    COBBLE_TRY(begin());
    Result<void> outcome = send_parts(size, read);
    outcome = outcome ? complete() : outcome;
    if (!outcome) {
      HttpReply reply;
      std::ignore = bucket_.call(  // Also after a stop request.
          {.method = "DELETE", .key = key_, .query = {{"uploadId", id_}}, .hurried = true}, reply,
          {});
    }
    return outcome;
  }

 private:
  Result<void> begin() {
    const auto take_id = [this](const HttpReply& reply) -> Result<void> {
      COBBLE_ASSIGN(const Fields fields, read_element(reply.body, "InitiateMultipartUploadResult"));
      id_ = field(fields, "UploadId");
      return id_.empty() ? fail(ErrorCode::unavailable, "the reply names no upload")
                         : Result<void>();
    };
    HttpReply reply;
    return bucket_.call({.method = "POST",
                         .key = key_,
                         .query = {{"uploads", ""}},
                         .headers = {{mark_header, mark_}},
                         .accept = take_id},
                        reply, stop_);
  }

  Result<void> send_parts(std::uint64_t size, const ReadPart& read) {
    const std::uint64_t part_bytes = round_up((size + max_parts - 1) / max_parts, usual_part_bytes);
    etags_.resize((size + part_bytes - 1) / part_bytes);
    return TaskGroup("cobble-upload", parts_at_a_time)
        .for_each(etags_.size(), [&](std::size_t index) -> Result<void> {
          const std::uint64_t offset = index * part_bytes;
          COBBLE_ASSIGN(const std::string part, read(offset, std::min(part_bytes, size - offset)));
          HttpReply reply;
          COBBLE_TRY(
              bucket_.call({.method = "PUT",
                            .key = key_,
                            .query = {{"partNumber", std::to_string(index + 1)}, {"uploadId", id_}},
                            .body = part,
                            .accept = has_etag},
                           reply, stop_));
          etags_[index] = field(reply.headers, "etag");
          return {};
        });
  }

  Result<void> complete() {
    const std::string parts = list_of_parts(etags_);
    const auto confirms = [](const HttpReply& reply) -> Result<void> {
      COBBLE_TRY(read_element(reply.body, "CompleteMultipartUploadResult"));
      return {};
    };
    HttpReply reply;
    Result<void> completed = bucket_.call({.method = "POST",
                                           .key = key_,
                                           .query = {{"uploadId", id_}},
                                           .headers = {{"content-type", "application/xml"}},
                                           .body = parts,
                                           .accept = confirms},
                                          reply, stop_);
    // The upload is also gone if an earlier attempt completed it, and only its reply was lost.
    if (!completed && completed.error().code == ErrorCode::not_found &&
        bucket_.call({.method = "HEAD", .key = key_}, reply, stop_) &&
        field(reply.headers, mark_header) == mark_) {
      return {};
    }
    return completed;
  }

  Bucket& bucket_;
  const std::string& key_;
  const std::stop_token& stop_;
  std::string mark_ = random_name();
  std::string id_;
  std::vector<std::string> etags_;
};

}  // namespace

Result<void> upload(Bucket& bucket, const std::string& key, std::uint64_t size,
                    const ReadPart& read, const std::stop_token& stop) {
  if (size > usual_part_bytes) {
    return MultipartUpload(bucket, key, stop).run(size, read);
  }
  COBBLE_ASSIGN(const std::string bytes, read(0, size));
  HttpReply reply;
  return bucket.call({.method = "PUT", .key = key, .body = bytes, .accept = has_etag}, reply, stop);
}

}  // namespace cobble::s3

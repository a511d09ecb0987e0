#include "objects/s3/download.hpp"

#include "base/errors.hpp"
#include "base/task_group.hpp"
#include "base/text.hpp"
#include "objects/s3/replies.hpp"
#include "objects/s3/spare_buffers.hpp"

#include <deque>
#include <optional>

namespace cobble::s3 {
namespace {

/// It tells the size, and the others wait for it.
constexpr std::uint64_t first_range_bytes = mebibyte;
constexpr std::uint64_t range_bytes = 8 * mebibyte;
constexpr unsigned ranges_ahead = 4;
/// From a server that ignores ranges, the object arrives as one piece.
constexpr std::uint64_t max_unranged_bytes = 512 * mebibyte;

/// From a server that ignores ranges. The reply must show that it was not cut short, and that it
/// is not an error sent as a 200.
bool is_whole_object(const HttpReply& reply) {
  return reply.status == 200 &&
         (parse_number(field(reply.headers, "content-length")) == reply.body.size() ||
          field(reply.headers, "transfer-encoding") == "chunked") &&
         (reply.headers.contains("etag") || !read_element(reply.body, "Error"));
}

/// The size of the whole object, if `reply` is exactly what it holds of `count` bytes at `start`.
Result<std::uint64_t> check_range(const HttpReply& reply, std::uint64_t start,
                                  std::uint64_t count) {
  const std::uint64_t got = reply.body.size();
  if (start == 0 && is_whole_object(reply)) {
    return got;
  }
  const std::string_view range = field(reply.headers, "content-range");
  const std::uint64_t size = parse_number(range.substr(range.find('/') + 1)).value_or(0);
  if (size <= start || got != std::min(count, size - start) ||
      range != fmt::format("bytes {}-{}/{}", start, start + got - 1, size)) {
    return fail(ErrorCode::unavailable, "the server sent other bytes than the {} at offset {}",
                count, start);
  }
  return size;
}

Error replaced() { return fail(ErrorCode::conflict, "it was replaced while it was being read"); }

class Download final : public PieceStream {
 public:
  Download(Bucket& bucket, std::string key, const std::stop_token& stop)
      : bucket_(bucket), key_(std::move(key)), relay_(stop, [this] { stop_.request_stop(); }) {}
  ~Download() override { stop_.request_stop(); }

  Result<void> begin() {
    Range& first = add_range();
    Call call = call_for(0, first_range_bytes);
    call.max_reply_bytes = max_unranged_bytes;
    call.accept = [this](const HttpReply& reply) -> Result<void> {
      COBBLE_ASSIGN(size_, check_range(reply, 0, first_range_bytes));
      return {};
    };
    const Result<void> fetched = bucket_.call(call, first.reply, stop_.get_token());
    if (first.reply.status == 416) {  // No range fits an empty object.
      ranges_.clear();
      return {};
    }
    COBBLE_TRY(naming(fetched));
    first.outcome.emplace();
    etag_ = field(first.reply.headers, "etag");
    md5_ = md5_in(first.reply.headers);
    requested_ = first.reply.body.size();
    return {};
  }

  Result<std::string_view> next() override {
    if (std::exchange(lent_, false)) {
      spares_->give_back(std::move(ranges_.front().reply.body));
      ranges_.pop_front();
    }
    while (requested_ < size_ && ranges_.size() <= ranges_ahead) {
      request_next();
    }
    if (ranges_.empty()) {
      return std::string_view();
    }
    Range& range = ranges_.front();
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [&] { return range.outcome.has_value(); });
    COBBLE_TRY(naming(*range.outcome));
    lent_ = true;
    return std::string_view(range.reply.body);
  }

  [[nodiscard]] std::optional<std::string> md5() const override { return md5_; }

 private:
  struct Range {
    HttpReply reply;
    std::optional<Result<void>> outcome;  // Guarded by mutex_.
  };

  [[nodiscard]] Call call_for(std::uint64_t start, std::uint64_t count) const {
    return {.key = key_,
            .headers = {{"range", fmt::format("bytes={}-{}", start, start + count - 1)}}};
  }

  Range& add_range() {
    Range& range = ranges_.emplace_back();
    range.reply.body = spares_->take();
    return range;
  }

  void request_next() {
    const std::uint64_t count = std::min(range_bytes, size_ - requested_);
    Range& range = add_range();
    pool_.post([this, &range, start = requested_, count] {
      Result<void> outcome = without_exceptions([&] { return fetch(start, count, range.reply); });
      const std::lock_guard lock(mutex_);
      range.outcome = std::move(outcome);
      arrived_.notify_one();
    });
    requested_ += count;
  }

  Result<void> fetch(std::uint64_t start, std::uint64_t count, HttpReply& reply) const {
    reply.body.clear();
    reply.body.reserve(count);
    Call call = call_for(start, count);
    if (!etag_.empty()) {
      call.headers["if-match"] = etag_;
    }
    call.accept = [&](const HttpReply& got) -> Result<void> {
      COBBLE_ASSIGN(const std::uint64_t size, check_range(got, start, count));
      return size == size_ && field(got.headers, "etag") == etag_ ? Result<void>() : replaced();
    };
    const Result<void> fetched = bucket_.call(call, reply, stop_.get_token());
    return reply.status == 412 || reply.status == 416 ? replaced() : fetched;
  }

  /// TLS guards the bytes on their way. Without it, the ETag of an object that was stored in one
  /// piece and in the clear is the only check there is.
  [[nodiscard]] std::optional<std::string> md5_in(const Fields& headers) const {
    std::string digits = etag_;
    std::erase(digits, '"');
    const auto digest = from_hex(digits);
    const bool usable = !bucket_.uses_tls() && digest && digest->size() == 16 &&
                        !headers.contains("x-amz-server-side-encryption");
    return usable ? std::optional(to_hex(*digest)) : std::nullopt;
  }

  Result<void> naming(const Result<void>& outcome) const {
    return outcome ? outcome : outcome.error().within("cannot read " + bucket_.label(key_));
  }

  Bucket& bucket_;
  std::string key_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> relay_;
  std::uint64_t size_ = 0;
  std::string etag_;
  std::optional<std::string> md5_;
  std::uint64_t requested_ = 0;
  std::shared_ptr<SpareBuffers> spares_ = SpareBuffers::shared();
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<Range> ranges_;
  bool lent_ = false;                                 // The caller has a view of the first range.
  ThreadPool pool_{"cobble-download", ranges_ahead};  // Last, so that it ends first.
};

}  // namespace

Result<std::unique_ptr<PieceStream>> download(Bucket& bucket, std::string key,
                                              const std::stop_token& stop) {
  auto stream = std::make_unique<Download>(bucket, std::move(key), stop);
  COBBLE_TRY(stream->begin());
  return {std::move(stream)};
}

}  // namespace cobble::s3

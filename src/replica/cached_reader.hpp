// Lets a thread that must not wait try a job of several reads.
#pragma once

#include "replica/replica_reader.hpp"

namespace cobble {

/// Answers ranges from the cache alone, and only a few. After one failure, every read fails.
class CachedReader final : public Reader {
 public:
  explicit CachedReader(ReplicaReader& replica) : replica_(replica) {}

  void read(const Query& query, ReadCallback done) override { done(read(query)); }

  Result<Values> read(const Query& query) override {
    std::optional<Values> values =
        bytes_left_ > 0 ? replica_.read_cached(query, bytes_left_) : std::nullopt;
    if (!values) {
      bytes_left_ = 0;
      return Error{ErrorCode::unavailable, "the read would have to wait"};
    }
    const std::size_t size = values->size() > 0 ? (*values)[0].value_or("").size() : 0;
    bytes_left_ -= std::min(bytes_left_, size + cost_of_a_read);
    return std::move(*values);
  }

 private:
  /// As bytes that take about as long to go through.
  static constexpr std::size_t cost_of_a_read = 8 * kibibyte;

  ReplicaReader& replica_;
  std::size_t bytes_left_ = 384 * kibibyte;
};

}  // namespace cobble

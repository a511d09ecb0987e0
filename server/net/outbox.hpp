// The replies that a connection has yet to send.
#pragma once

#include <cobble/body.hpp>

#include <cstdint>
#include <deque>
#include <span>
#include <string_view>
#include <vector>

namespace cobble::server {

class Outbox {
 public:
  void add(protocol::Body body) {
    held_bytes_ += body.held_bytes();
    bodies_.emplace_back(std::move(body)).gather(pieces_);
  }

  [[nodiscard]] bool empty() const { return next_ == pieces_.size(); }
  /// The replies to a pipeline leave together, up to this point.
  [[nodiscard]] bool worth_sending() const {
    return held_bytes_ >= 256 * 1024 || bodies_.size() >= 256;
  }
  [[nodiscard]] std::uint64_t held_bytes() const { return held_bytes_; }
  [[nodiscard]] std::span<const std::string_view> unsent() const {
    return std::span(pieces_).subspan(next_);
  }

  void mark_sent(std::size_t bytes) {
    for (; !empty() && bytes >= pieces_[next_].size(); ++next_) {
      bytes -= pieces_[next_].size();
    }
    if (empty()) {
      clear();
    } else {
      pieces_[next_].remove_prefix(bytes);
    }
  }

  void clear() {
    constexpr std::size_t most_pieces_kept = 256;
    pieces_.clear();
    if (pieces_.capacity() > most_pieces_kept) {
      pieces_ = std::vector<std::string_view>();
    }
    bodies_.clear();
    next_ = 0;
    held_bytes_ = 0;
  }

 private:
  std::deque<protocol::Body> bodies_;  // They must not move: the pieces point into them.
  std::vector<std::string_view> pieces_;
  std::size_t next_ = 0;
  std::uint64_t held_bytes_ = 0;
};

}  // namespace cobble::server

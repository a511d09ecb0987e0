// The bytes of a reply, as a gather list that points into the values which were read.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cobble::protocol {

/// Text of its own, with views of large values spliced in. A reply that would take much memory to
/// render comes in parts: each is a `Body` that knows how to make the next.
class Body {
 public:
  using Rest = std::function<Body()>;

  Body() = default;
  explicit Body(std::string text) : text_(std::move(text)) {}

  /// Only for appending.
  std::string& text() { return text_; }
  /// Copies a small value and refers to a large one, whose owner must be given to `keep`.
  void append_value(std::string_view value);
  /// How many bytes `append_value` would copy.
  static std::size_t copied_bytes(std::string_view value);
  void keep(std::shared_ptr<const void> owner, std::uint64_t owned_bytes);

  /// Of this part.
  [[nodiscard]] std::uint64_t size() const { return text_.size() + spliced_bytes_; }
  /// The memory that it keeps from being freed.
  [[nodiscard]] std::uint64_t held_bytes() const { return text_.size() + owned_bytes_; }
  /// Appends this part's pieces, none empty. They last until it is changed, moved or destroyed.
  void gather(std::vector<std::string_view>& pieces) const;

  /// Empty in the last part. To be called once.
  [[nodiscard]] const Rest& rest() const { return rest_; }
  void continue_with(Rest rest) { rest_ = std::move(rest); }

  /// Passes on every piece of this part and of those that follow.
  void drain(const std::function<void(std::string_view)>& output) &&;

 private:
  struct Splice {
    std::size_t offset = 0;  ///< In `text_`.
    std::string_view value;
  };

  std::string text_;
  std::vector<Splice> splices_;
  std::uint64_t spliced_bytes_ = 0;
  std::shared_ptr<const void> owner_;
  std::uint64_t owned_bytes_ = 0;
  Rest rest_;
};

}  // namespace cobble::protocol

#include <cobble/body.hpp>

namespace cobble::protocol {

std::size_t Body::copied_bytes(std::string_view value) {
  // Below this, one more piece costs the kernel more than the copy costs us.
  constexpr std::size_t least_spliced = 1024;
  return value.size() < least_spliced ? value.size() : 0;
}

void Body::append_value(std::string_view value) {
  if (copied_bytes(value) == value.size()) {
    text_ += value;
    return;
  }
  if (splices_.empty()) {
    constexpr std::size_t usual_batch = 20;
    splices_.reserve(usual_batch);
  }
  splices_.push_back({.offset = text_.size(), .value = value});
  spliced_bytes_ += value.size();
}

void Body::keep(std::shared_ptr<const void> owner, std::uint64_t owned_bytes) {
  owner_ = std::move(owner);
  owned_bytes_ = owned_bytes;
}

void Body::gather(std::vector<std::string_view>& pieces) const {
  const std::string_view text = text_;
  std::size_t start = 0;
  for (const Splice& splice : splices_) {
    if (splice.offset > start) {
      pieces.push_back(text.substr(start, splice.offset - start));
    }
    pieces.push_back(splice.value);
    start = splice.offset;
  }
  if (start < text.size()) {
    pieces.push_back(text.substr(start));
  }
}

void Body::drain(const std::function<void(std::string_view)>& output) && {
  for (Body part = std::move(*this);; part = part.rest_()) {
    std::vector<std::string_view> pieces;
    part.gather(pieces);
    for (const std::string_view piece : pieces) {
      output(piece);
    }
    if (!part.rest_) {
      return;
    }
  }
}

}  // namespace cobble::protocol

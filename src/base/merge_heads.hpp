// The heap of a merge of sorted sequences.
#pragma once

#include <cobble/result.hpp>

#include <queue>
#include <vector>

namespace cobble {

/// A `Cursor` has `Result<bool> advance()`, which is false at the end, and `order()`.
template <typename Cursor>
class MergeHeads {
 public:
  /// Moves a cursor that is not among them to its next element, and adds it if there is one.
  Result<void> advance(Cursor& cursor) {
    COBBLE_ASSIGN(const bool more, cursor.advance());
    if (more) {
      heap_.push(&cursor);
    }
    return {};
  }

  [[nodiscard]] std::size_t size() const { return heap_.size(); }
  [[nodiscard]] const Cursor& first() const { return *heap_.top(); }

  Cursor& take_first() {
    Cursor& cursor = *heap_.top();
    heap_.pop();
    return cursor;
  }

 private:
  struct Later {
    bool operator()(const Cursor* left, const Cursor* right) const {
      return left->order() > right->order();
    }
  };

  std::priority_queue<Cursor*, std::vector<Cursor*>, Later> heap_;
};

}  // namespace cobble

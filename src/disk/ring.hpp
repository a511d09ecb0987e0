// One io_uring, used by one thread at a time.
#pragma once

#include "disk/disk_reader.hpp"

#include <liburing.h>

#include <deque>
#include <list>
#include <memory>
#include <vector>

namespace cobble {

class Ring {
 public:
  static Result<std::unique_ptr<Ring>> create();
  Ring() = default;
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  ~Ring();

  /// With an `owner`, the group is kept alive and gets its `on_all_read`.
  void add(ReadGroup& group, std::shared_ptr<ReadGroup> owner);
  [[nodiscard]] bool idle() const { return groups_.empty(); }

  /// Makes `turn` return once this eventfd is signalled. Call it again after each such return.
  void watch(int event);
  /// Submits what fits, waits for a completion, and reports all that have arrived.
  /// Returns whether the watched event was among them.
  bool turn();

 private:
  struct Group;
  struct Operation {
    std::list<Group>::iterator group;
    std::size_t index = 0;
    std::size_t done = 0;
  };
  struct Group {
    ReadGroup* reads = nullptr;
    std::shared_ptr<ReadGroup> owner;
    std::vector<Operation> operations;
    std::size_t unfinished = 0;
  };

  void prepare_waiting();
  void complete(Operation& operation, int returned);

  io_uring ring_{};
  bool open_ = false;
  std::list<Group> groups_;
  std::deque<Operation*> waiting_;
  unsigned in_flight_ = 0;
  std::uint64_t event_count_ = 0;
};

}  // namespace cobble

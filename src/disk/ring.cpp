#include "disk/ring.hpp"

#include "base/errors.hpp"

#include <cerrno>
#include <thread>

namespace cobble {
namespace {

constexpr unsigned ring_entries = 256;
constexpr unsigned max_in_flight = ring_entries - 1;  // One entry is for the watched event.

/// The disk starts on the first reads while the kernel prepares the rest, and they complete in
/// groups, so that checking one overlaps with waiting for the next.
constexpr unsigned reads_a_submit = 4;

}  // namespace

Result<std::unique_ptr<Ring>> Ring::create() {
  auto ring = std::make_unique<Ring>();
  // From Linux 5.19, completions can wait for our next call instead of interrupting the thread.
  int returned = io_uring_queue_init(ring_entries, &ring->ring_, IORING_SETUP_COOP_TASKRUN);
  if (returned == -EINVAL) {
    returned = io_uring_queue_init(ring_entries, &ring->ring_, 0);
  }
  ring->open_ = returned == 0;
  if (ring->open_) {
    // The feature came with IORING_OP_READ. A sandbox may allow the set-up and forbid the use.
    const bool can_read = (ring->ring_.features & IORING_FEAT_RW_CUR_POS) != 0;
    returned = can_read ? io_uring_get_events(&ring->ring_) : -ENOSYS;
  }
  if (returned < 0) {
    return system_error(-returned, "cannot use io_uring");
  }
  return ring;
}

Ring::~Ring() {
  if (open_) {
    io_uring_queue_exit(&ring_);
  }
}

void Ring::add(ReadGroup& group, std::shared_ptr<ReadGroup> owner) {
  const std::size_t count = group.reads().size();
  const auto added = groups_.insert(
      groups_.end(), {&group, std::move(owner), std::vector<Operation>(count), count});
  for (std::size_t index = 0; index < count; ++index) {
    added->operations[index] = {.group = added, .index = index};
    waiting_.push_back(&added->operations[index]);
  }
}

void Ring::watch(int event) {
  io_uring_sqe* const entry = io_uring_get_sqe(&ring_);
  io_uring_prep_read(entry, event, &event_count_, sizeof event_count_, 0);
  io_uring_sqe_set_data(entry, nullptr);
}

void Ring::prepare_waiting() {
  for (; !waiting_.empty() && in_flight_ < max_in_flight; waiting_.pop_front(), ++in_flight_) {
    Operation* const operation = waiting_.front();
    const DiskRead& read = operation->group->reads->reads()[operation->index];
    const std::span<char> rest = read.buffer.subspan(operation->done);
    io_uring_sqe* const entry = io_uring_get_sqe(&ring_);
    io_uring_prep_read(entry, read.file->descriptor(), rest.data(),
                       static_cast<unsigned>(rest.size()), read.offset + operation->done);
    io_uring_sqe_set_data(entry, operation);
    if (io_uring_sq_ready(&ring_) >= reads_a_submit && waiting_.size() > 1) {
      io_uring_submit(&ring_);  // If this fails, the next submission carries them.
    }
  }
}

bool Ring::turn() {
  prepare_waiting();
  // The kernel may own our buffers, so there is no giving up: it lacks memory, and will recover.
  if (const int returned = io_uring_submit_and_wait(&ring_, 1);
      returned < 0 && returned != -EINTR) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  bool signalled = false;
  io_uring_cqe* completion = nullptr;
  while (io_uring_peek_cqe(&ring_, &completion) == 0) {
    auto* const operation = static_cast<Operation*>(io_uring_cqe_get_data(completion));
    const int returned = completion->res;
    io_uring_cqe_seen(&ring_, completion);
    if (operation == nullptr) {
      signalled = true;
    } else {
      --in_flight_;
      complete(*operation, returned);
    }
  }
  return signalled;
}

void Ring::complete(Operation& operation, int returned) {
  const auto group = operation.group;
  const DiskRead& read = group->reads->reads()[operation.index];
  const Result<std::size_t> done = read.file->advance(returned, operation.done, read.needed);
  if (done && *done < read.needed) {
    operation.done = *done;
    waiting_.push_back(&operation);
    return;
  }
  group->reads->on_read(operation.index, done ? Result<void>() : done.error());
  if (--group->unfinished == 0) {
    const std::shared_ptr<ReadGroup> owner = std::move(group->owner);
    groups_.erase(group);
    if (owner) {
      owner->on_all_read();
    }
  }
}

}  // namespace cobble

// Reads through io_uring. A caller that waits drives a ring itself; for the others, threads do.
#include "base/errors.hpp"
#include "base/threads.hpp"
#include "disk/descriptor.hpp"
#include "disk/disk_reader.hpp"
#include "disk/ring.hpp"

#include <sys/eventfd.h>

#include <atomic>
#include <cerrno>

namespace cobble {
namespace {

class RingThread {
 public:
  RingThread(std::unique_ptr<Ring> ring, Descriptor event)
      : ring_(std::move(ring)), event_(std::move(event)) {}

  ~RingThread() {
    thread_.request_stop();
    ::eventfd_write(event_.number(), 1);
  }

  void start(std::shared_ptr<ReadGroup> group) {
    std::unique_lock lock(mutex_);
    arrived_.push_back(std::move(group));
    const bool must_wake = std::exchange(asleep_, false);
    lock.unlock();
    if (must_wake) {
      ::eventfd_write(event_.number(), 1);
    }
  }

 private:
  void run(const std::stop_token& stop) {
    std::vector<std::shared_ptr<ReadGroup>> taken;
    // It stops only right after a wake-up, when the kernel holds no read of the event.
    while (!stop.stop_requested()) {
      ring_->watch(event_.number());
      do {
        {
          const std::lock_guard lock(mutex_);
          taken.swap(arrived_);
          asleep_ = true;
        }
        for (std::shared_ptr<ReadGroup>& group : taken) {
          ReadGroup& reads = *group;
          ring_->add(reads, std::move(group));
        }
        taken.clear();
      } while (!ring_->turn());
    }
  }

  std::unique_ptr<Ring> ring_;
  Descriptor event_;
  std::mutex mutex_;  // Guards the next two.
  std::vector<std::shared_ptr<ReadGroup>> arrived_;
  bool asleep_ = false;
  std::jthread thread_ = start_thread("cobble-uring", [this](std::stop_token stop) { run(stop); });
};

class UringReader final : public DiskReader {
 public:
  explicit UringReader(std::vector<std::unique_ptr<RingThread>> threads)
      : threads_(std::move(threads)) {}

  [[nodiscard]] std::string_view name() const override { return "uring"; }

  void start(std::shared_ptr<ReadGroup> group) override {
    const std::size_t turn = next_thread_.fetch_add(1, std::memory_order_relaxed);
    threads_[turn % threads_.size()]->start(std::move(group));
  }

  void run(ReadGroup& group) override {
    std::unique_ptr<Ring> ring = group.reads().size() > 1 ? borrow_ring() : nullptr;
    if (!ring) {
      DiskReader::run(group);
      return;
    }
    ring->add(group, nullptr);
    while (!ring->idle()) {
      ring->turn();
    }
    const std::lock_guard lock(mutex_);
    spare_rings_.push_back(std::move(ring));
  }

 private:
  /// Null when there are as many as we allow ourselves: each takes a descriptor.
  std::unique_ptr<Ring> borrow_ring() {
    const std::lock_guard lock(mutex_);
    if (!spare_rings_.empty()) {
      std::unique_ptr<Ring> ring = std::move(spare_rings_.back());
      spare_rings_.pop_back();
      return ring;
    }
    if (rings_allowed_ == 0) {
      return nullptr;
    }
    --rings_allowed_;
    auto ring = Ring::create();
    return ring ? std::move(ring).value() : nullptr;
  }

  std::vector<std::unique_ptr<RingThread>> threads_;
  std::atomic<std::size_t> next_thread_ = 0;
  std::mutex mutex_;  // Guards the next two.
  std::vector<std::unique_ptr<Ring>> spare_rings_;
  std::size_t rings_allowed_ = std::min<std::size_t>(descriptor_limit() / 32, 256);
};

}  // namespace

Result<std::unique_ptr<DiskReader>> make_uring_reader() {
  // A thread checksums several gigabytes a second, so a few keep up with many request threads.
  std::vector<std::unique_ptr<RingThread>> threads(std::clamp(available_cores() / 2, 1U, 16U));
  for (std::unique_ptr<RingThread>& thread : threads) {
    COBBLE_ASSIGN(std::unique_ptr<Ring> ring, Ring::create());
    Descriptor event(::eventfd(0, EFD_CLOEXEC));
    if (event.number() < 0) {
      return system_error(errno, "cannot make an eventfd");
    }
    thread = std::make_unique<RingThread>(std::move(ring), std::move(event));
  }
  return {std::make_unique<UringReader>(std::move(threads))};
}

}  // namespace cobble

// Reads through a pool of threads, for where io_uring is blocked.
#include "base/threads.hpp"
#include "disk/disk_reader.hpp"

#include <algorithm>
#include <atomic>

namespace cobble {
namespace {

class PreadReader final : public DiskReader {
 public:
  [[nodiscard]] std::string_view name() const override { return "pread"; }

  void start(std::shared_ptr<ReadGroup> group) override {
    const std::size_t count = group->reads().size();
    const auto unfinished = std::make_shared<std::atomic<std::size_t>>(count);
    for (std::size_t index = 0; index < count; ++index) {
      pool_.post([group, unfinished, index] {
        const DiskRead& read = group->reads()[index];
        group->on_read(index, read.file->read(read.offset, read.buffer, read.needed));
        if (--*unfinished == 0) {
          group->on_all_read();
        }
      });
    }
  }

 private:
  // The threads mostly wait, and their number is the disk's queue depth.
  ThreadPool pool_{"cobble-pread", std::clamp(8 * available_cores(), 32U, 256U)};
};

}  // namespace

std::unique_ptr<DiskReader> make_pread_reader() { return std::make_unique<PreadReader>(); }

}  // namespace cobble

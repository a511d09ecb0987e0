#include "disk/disk_reader.hpp"

#include <future>

namespace cobble {
namespace {

class AwaitedGroup final : public ReadGroup {
 public:
  explicit AwaitedGroup(ReadGroup& group) : group_(group) {}

  [[nodiscard]] std::span<const DiskRead> reads() const override { return group_.reads(); }
  void on_read(std::size_t index, const Result<void>& outcome) override {
    group_.on_read(index, outcome);
  }
  void on_all_read() override { finished_.set_value(); }

  std::future<void> finished() { return finished_.get_future(); }

 private:
  ReadGroup& group_;
  std::promise<void> finished_;
};

}  // namespace

void DiskReader::run(ReadGroup& group) {
  if (group.reads().size() == 1) {  // There is nothing to overlap.
    const DiskRead& read = group.reads().front();
    group.on_read(0, read.file->read(read.offset, read.buffer, read.needed));
    return;
  }

  const auto awaited = std::make_shared<AwaitedGroup>(group);
  const std::future<void> finished = awaited->finished();
  start(awaited);
  finished.wait();
}

}  // namespace cobble

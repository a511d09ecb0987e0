#include "log/publisher.hpp"

#include "base/errors.hpp"
#include "batch/batch_writer.hpp"
#include "log/duplicate_finder.hpp"

#include <algorithm>

namespace cobble {

class Publisher::Work {
 public:
  Work(ScratchSpace scratch, const UploadPlan& plan, FileSink sink, PublisherOptions options)
      : scratch_(std::move(scratch)),
        sink_(std::move(sink)),
        options_(std::move(options)),
        duplicates_(scratch_) {
    for (const std::uint32_t partitions : plan.layouts) {
      // Every layout has all the records, so one of them shows all the duplicates.
      const bool checked = options_.on_duplicate == OnDuplicate::error && slots_.empty();
      for (std::uint32_t partition = 0; partition < partitions; ++partition) {
        slots_.push_back({partition, partitions, checked, nullptr});
      }
    }
  }

  Result<void> append(std::span<RecordRun> runs) {
    std::uint64_t value_bytes = 0;
    for (const RecordRun& run : runs) {
      value_bytes += run.values.size();
    }
    if (value_bytes > 0) {  // Deletes may use the reserve: they are the way out of a full disk.
      COBBLE_TRY(scratch_.require_room(value_bytes));
    }
    for (std::size_t index = 0; index < runs.size(); ++index) {
      if (!runs[index].entries.empty()) {
        COBBLE_TRY(append(slots_[index], runs[index]));
        runs[index].clear();
      }
    }
    while (memory_bytes_ > options_.directory_bytes) {
      COBBLE_TRY(
          seal(*std::ranges::max_element(slots_, {}, &Slot::memory_bytes), Sequel::possible));
    }
    return {};
  }

  Result<void> finish() {
    for (Slot& slot : slots_) {
      if (slot.writer) {
        COBBLE_TRY(seal(slot, Sequel::none));
      }
    }
    return duplicates_.check([this](std::string_view key, Origin earlier, Origin later) {
      return duplicate_error(key, earlier, later);
    });
  }

 private:
  /// One partition of one layout.
  struct Slot {
    std::uint32_t partition;
    std::uint32_t partitions;
    bool checks_duplicates;
    std::unique_ptr<BatchWriter> writer;

    [[nodiscard]] std::uint64_t memory_bytes() const { return writer ? writer->memory_bytes() : 0; }
  };

  /// Whether a partition can get another file.
  enum class Sequel : std::uint8_t { possible, none };

  Result<void> append(Slot& slot, const RecordRun& run) {
    memory_bytes_ -= slot.memory_bytes();
    if (!slot.writer) {
      slot.writer = std::make_unique<BatchWriter>(scratch_, slot.partition, slot.partitions);
    }
    COBBLE_TRY(slot.writer->append(run));
    memory_bytes_ += slot.memory_bytes();
    const bool full = slot.writer->bytes_written() >= options_.file_bytes ||
                      slot.memory_bytes() >= max_directory_bytes / 4;
    return full ? seal(slot, Sequel::possible) : Result<void>();
  }

  Result<void> seal(Slot& slot, Sequel sequel) {
    memory_bytes_ -= slot.memory_bytes();
    const std::unique_ptr<BatchWriter> writer = std::move(slot.writer);
    COBBLE_TRY(writer->sort([&](std::string_view key, const RecordRun::Entry& earlier,
                                const RecordRun::Entry& later) -> Result<void> {
      if (slot.checks_duplicates && disagree(earlier.value, later.value)) {
        return duplicate_error(key, earlier.origin, later.origin);
      }
      return {};
    }));
    if (slot.checks_duplicates &&
        (sequel == Sequel::possible || duplicates_.knows(slot.partition))) {
      COBBLE_TRY(duplicates_.add(slot.partition, writer->records()));
    }
    COBBLE_ASSIGN(ScratchPath file, writer->finish());
    return sink_(std::move(file));
  }

  [[nodiscard]] Error duplicate_error(std::string_view key, Origin earlier, Origin later) const {
    const auto place = [this](Origin origin) {
      return options_.describe ? options_.describe(origin) : fmt::format("line {}", origin.line);
    };
    return fail(ErrorCode::duplicate_key,
                "{}: key {} already has another value, from {}; use --on-duplicate last to keep "
                "the later one",
                place(later), quote(key), place(earlier));
  }

  ScratchSpace scratch_;
  FileSink sink_;
  PublisherOptions options_;
  DuplicateFinder duplicates_;
  std::vector<Slot> slots_;
  std::uint64_t memory_bytes_ = 0;
};

Publisher::Publisher(ScratchSpace scratch, const UploadPlan& plan, FileSink sink,
                     PublisherOptions options)
    : work_(std::make_unique<Work>(std::move(scratch), plan, std::move(sink), std::move(options))) {
}

Publisher::~Publisher() = default;

Result<void> Publisher::append(RecordBlock& block) { return work_->append(block.runs()); }

Result<void> Publisher::finish() { return work_->finish(); }

}  // namespace cobble

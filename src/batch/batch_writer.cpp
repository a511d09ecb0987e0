#include "batch/batch_writer.hpp"

#include <algorithm>

namespace cobble {

BatchWriter::BatchWriter(const ScratchSpace& scratch, std::uint32_t partition,
                         std::uint32_t partitions)
    : file_(scratch, 12 * mebibyte / std::max(partitions, 16U)),
      summary_{.partition = partition, .partitions = partitions} {}

std::uint64_t BatchWriter::memory_bytes() const {
  return records_.keys.capacity() + (records_.entries.capacity() * sizeof(RecordRun::Entry));
}

Result<void> BatchWriter::write(std::string_view bytes) {
  checksum_.add(bytes);
  return file_.append(bytes);
}

Result<void> BatchWriter::align() {
  const std::uint64_t size = file_.size();
  return write(size == 0 ? encode_header()
                         : std::string(round_up(size, value_alignment) - size, '\0'));
}

Result<void> BatchWriter::append(const RecordRun& run) {
  COBBLE_TRY(align());
  const std::uint64_t start = file_.size();
  COBBLE_TRY(write(run.values));
  for (RecordRun::Entry entry : run.entries) {
    entry.key_offset += static_cast<std::uint32_t>(records_.keys.size());
    if (entry.value) {
      entry.value->offset += start;
    }
    records_.entries.push_back(entry);
  }
  records_.keys += run.keys;
  return {};
}

Result<void> BatchWriter::sort(const OnRepeat& on_repeat) {
  auto& entries = records_.entries;
  // Keys lie in the order of arrival, so their offsets make the sort stable.
  std::ranges::sort(entries, [this](const RecordRun::Entry& left, const RecordRun::Entry& right) {
    const int order = records_.key(left).compare(records_.key(right));
    return order != 0 ? order < 0 : left.key_offset < right.key_offset;
  });
  std::size_t kept = 0;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const std::string_view key = records_.key(entries[index]);
    if (index + 1 == entries.size() || records_.key(entries[index + 1]) != key) {
      entries[kept++] = entries[index];
    } else if (on_repeat) {
      COBBLE_TRY(on_repeat(key, entries[index], entries[index + 1]));
    }
  }
  entries.resize(kept);
  return {};
}

Result<ScratchPath> BatchWriter::finish() {
  COBBLE_TRY(align());
  summary_.directory_offset = file_.size();
  summary_.records = records_.entries.size();
  std::string tail;
  for (const RecordRun::Entry& entry : records_.entries) {
    encode_entry(tail, {.key = records_.key(entry), .value = entry.value});
    summary_.deletes += entry.value ? 0 : 1;
  }
  encode_footer(tail, summary_);
  checksum_.add(tail);
  put_fixed(tail, checksum_.value());
  COBBLE_TRY(file_.append(tail));
  return file_.finish();
}

}  // namespace cobble

#include "batch/batch_file.hpp"

#include "base/errors.hpp"
#include "batch/codec.hpp"

#include <algorithm>

namespace cobble {
namespace {

template <typename T>
Result<T> naming(const ReadableFile& file, Result<T> result) {
  if (!result) {
    return result.error().within("batch file " + file.path().string());
  }
  return result;
}

Result<BatchSummary> summary_of(const ReadableFile& file) {
  COBBLE_ASSIGN(const std::string header, file.read_string(0, batch_header_bytes));
  COBBLE_TRY(naming(file, check_header(header)));
  static_assert(batch_footer_bytes <= batch_header_bytes);
  COBBLE_ASSIGN(const std::string footer,
                file.read_string(file.size() - batch_footer_bytes, batch_footer_bytes));
  return naming(file, decode_footer(footer, file.size()));
}

Result<void> check_entry(const ReadableFile& file, const DirectoryEntry& entry,
                         std::string_view stored) {
  if (const auto intact = check_stored(*entry.value, stored); !intact) {
    return naming<void>(file, intact.error().within("key " + quote(entry.key)));
  }
  return {};
}

}  // namespace

Result<BatchSummary> read_summary(FileSystem& files, const Path& path) {
  COBBLE_ASSIGN(const auto file, files.open(path, ReadMode::buffered));
  return summary_of(*file);
}

Result<void> check_identity(const BatchSummary& found, const BatchSummary& listed,
                            const Path& path) {
  if (found != listed) {
    return fail(ErrorCode::corrupt, "batch file {} is not the one that is listed", path.string());
  }
  return {};
}

Result<BatchFile> BatchFile::open(FileSystem& files, const Path& path) {
  BatchFile batch;
  COBBLE_ASSIGN(batch.file_, files.open(path, ReadMode::buffered));
  COBBLE_ASSIGN(batch.summary_, summary_of(batch.file()));
  const std::uint64_t offset = batch.summary_.directory_offset;
  COBBLE_ASSIGN(std::string tail, batch.file().read_string(offset, batch.file().size() - offset));
  batch.tail_ = std::make_unique<const std::string>(std::move(tail));
  COBBLE_ASSIGN(batch.entries_,
                naming(batch.file(), decode_directory(*batch.tail_, batch.summary_)));
  return batch;
}

Result<std::string> BatchFile::read_stored(const DirectoryEntry& entry) const {
  COBBLE_ASSIGN(std::string stored,
                file_->read_string(entry.value->offset, entry.value->stored_size));
  COBBLE_TRY(check_entry(*file_, entry, stored));
  return stored;
}

Result<void> BatchFile::verify() const {
  std::vector<const DirectoryEntry*> puts;
  for (const DirectoryEntry& entry : entries_) {
    if (entry.value) {
      puts.push_back(&entry);
    }
  }
  std::ranges::sort(puts, {}, [](const DirectoryEntry* entry) { return entry->value->offset; });

  StreamCheck whole;
  std::string piece;
  auto next = puts.begin();
  for (std::uint64_t start = 0; start < file_->size(); start += piece.size()) {
    // A piece stretches to the end of the last value that begins in it.
    std::uint64_t end = std::min(start + mebibyte, file_->size());
    auto past = next;
    for (; past != puts.end() && (*past)->value->offset < start + mebibyte; ++past) {
      end = std::max(end, (*past)->value->offset + (*past)->value->stored_size);
    }
    piece.resize(end - start);
    COBBLE_TRY(file_->read(start, piece, piece.size()));
    whole.add(piece);
    for (; next != past; ++next) {
      const StoredValue& value = *(*next)->value;
      const std::uint64_t within = std::max(value.offset, start) - start;
      COBBLE_TRY(
          check_entry(*file_, **next, std::string_view(piece).substr(within, value.stored_size)));
    }
  }
  return naming(*file_, whole.finish());
}

void StreamCheck::add(std::string_view bytes) {
  constexpr std::size_t held = sizeof(std::uint64_t);
  if (bytes.size() > held) {
    checksum_.add(last_bytes_);
    checksum_.add(bytes.substr(0, bytes.size() - held));
    last_bytes_ = bytes.substr(bytes.size() - held);
    return;
  }
  last_bytes_ += bytes;
  const std::size_t released = std::max(last_bytes_.size(), held) - held;
  checksum_.add(std::string_view(last_bytes_).substr(0, released));
  last_bytes_.erase(0, released);
}

Result<void> StreamCheck::finish() const {
  ByteReader reader(last_bytes_);
  if (reader.fixed<std::uint64_t>() != checksum_.value() || !reader.ok()) {
    return fail(ErrorCode::corrupt, "the file is damaged or cut short: its checksum differs");
  }
  return {};
}

}  // namespace cobble

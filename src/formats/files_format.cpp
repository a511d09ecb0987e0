#include "formats/files_format.hpp"

#include "base/errors.hpp"
#include "types/table_rules.hpp"

#include <vector>

namespace cobble {
namespace {

class FilesChunk final : public Chunk {
 public:
  [[nodiscard]] TableHints hints() const override { return {.default_type = ValueType::bytes}; }

  Result<void> parse(RecordSink& records) const override {
    for (const Entry& entry : entries_) {
      if (const auto added = add(entry, records); !added) {
        COBBLE_TRY(records.reject(added.error(), entry.file.label()));
      }
    }
    return {};
  }

  Result<void> read(const Input& input, ByteStream& stored) {
    Entry entry{input.file, input.number, bytes.size(), input.file.size.value_or(0)};
    if (entry.size <= max_value_bytes) {  // A larger file is refused unread.
      bytes.reserve(bytes.size() + entry.size + (256 * kibibyte));
      COBBLE_ASSIGN(entry.size, stored.append_to(bytes, max_value_bytes + 1));
    }
    entry_bytes_ += sizeof entry + record_overhead_bytes + (3 * entry.file.location.size());
    entries_.push_back(std::move(entry));
    return {};
  }

  [[nodiscard]] bool full() const { return bytes.size() + entry_bytes_ >= chunk_bytes; }

 private:
  struct Entry {
    StoredFile file;
    std::uint32_t input;
    std::size_t offset;
    std::uint64_t size;
  };

  Result<void> add(const Entry& entry, RecordSink& records) const {
    COBBLE_TRY(check_value_size(entry.size));
    const std::string_view value = std::string_view(bytes).substr(entry.offset, entry.size);
    COBBLE_TRY(records.type().validate(value));
    const StoredFile& file = entry.file;
    return records.add({.source = entry.input}, file.relative.empty() ? file.name() : file.relative,
                       value);
  }

  std::vector<Entry> entries_;
  std::size_t entry_bytes_ = 0;
};

class FilesFormat final : public Format {
 public:
  explicit FilesFormat(ChunkSink& chunks) : chunks_(chunks) {}

  Result<void> read(const Input& input, ByteStream& stored) override {
    if (input.file.location == standard_input) {
      return fail(ErrorCode::invalid_argument,
                  "the files format cannot read standard input, which has no name to be its key");
    }
    if (!chunk_) {
      chunk_ = std::make_unique<FilesChunk>();
      chunk_->bytes = chunks_.spare_buffer();
    }
    COBBLE_TRY(chunk_->read(input, stored));
    return chunk_->full() ? flush() : Result<void>();
  }

  Result<void> flush() override {
    return chunk_ ? chunks_.submit(std::move(chunk_)) : Result<void>();
  }

 private:
  ChunkSink& chunks_;
  std::unique_ptr<FilesChunk> chunk_;
};

}  // namespace

std::unique_ptr<Format> files_format(ChunkSink& chunks) {
  return std::make_unique<FilesFormat>(chunks);
}

}  // namespace cobble

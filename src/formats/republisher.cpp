#include "formats/republisher.hpp"

#include "batch/batch_file.hpp"
#include "batch/codec.hpp"
#include "formats/format.hpp"

namespace cobble {

Result<void> Republisher::add(const Path& batch_file) {
  COBBLE_ASSIGN(const BatchFile file, BatchFile::open(files_, batch_file));
  std::string plain;
  std::size_t bytes_a_block = 0;
  for (const DirectoryEntry& entry : file.entries()) {
    std::optional<std::string_view> value;
    if (entry.value) {
      COBBLE_ASSIGN(const std::string stored, file.read_stored(entry));
      plain.resize(entry.value->plain_size);
      COBBLE_TRY(decode_value(*entry.value, stored, plain));
      value = plain;
    }
    COBBLE_TRY(block_.add(entry.key, value));
    if (bytes_a_block += entry.key.size() + plain.size() + record_overhead_bytes;
        bytes_a_block >= chunk_bytes) {
      COBBLE_TRY(publisher_.append(block_));
      bytes_a_block = 0;
    }
  }
  return publisher_.append(block_);
}

}  // namespace cobble

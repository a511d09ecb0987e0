#include "log/file_embeddings.hpp"

#include "base/errors.hpp"
#include "batch/batch_file.hpp"
#include "batch/codec.hpp"
#include "types/table_type.hpp"

namespace cobble {

Result<Embeddings> file_embeddings(FileSystem& files, const Path& path, const TableOptions& table) {
  const TableType& type = table_type(table);
  Embeddings embeddings = table.embeddings;
  if (!type.has_embeddings()) {
    return embeddings;
  }
  COBBLE_ASSIGN(const BatchFile file, BatchFile::open(files, path));
  for (const DirectoryEntry& entry : file.entries()) {
    if (entry.value) {
      COBBLE_ASSIGN(std::string plain, file.read_stored(entry));
      if (entry.value->codec != Codec::plain) {
        const std::string stored = std::exchange(plain, std::string(entry.value->plain_size, '\0'));
        COBBLE_TRY(decode_value(*entry.value, stored, plain));
      }
      if (const auto noted = type.note_embeddings(plain, embeddings); !noted) {
        return noted.error().within("key " + quote(entry.key));
      }
    }
  }
  return embeddings;
}

}  // namespace cobble

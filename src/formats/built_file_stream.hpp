// Reads one file of a build, once, and keeps its directory.
#pragma once

#include "batch/format.hpp"
#include "formats/built_shards.hpp"
#include "objects/folder.hpp"

namespace cobble {

/// It withholds the last piece unless the file has the size, the partition count and the final
/// checksum that the manifest lists. Whoever takes the pieces proves them against that checksum.
class BuiltFileStream final : public PieceStream {
 public:
  BuiltFileStream(std::unique_ptr<ByteStream> source, const BuiltFile& listed,
                  std::uint32_t partitions)
      : source_(std::move(source)), listed_(listed), partitions_(partitions) {}

  Result<std::string_view> next() override;

  /// After the end.
  [[nodiscard]] const BatchSummary& summary() const { return summary_; }
  [[nodiscard]] Result<std::vector<DirectoryEntry>> directory() const {
    return decode_directory(tail_, summary_);
  }

 private:
  Result<void> check_ending();

  std::unique_ptr<ByteStream> source_;
  BuiltFile listed_;
  std::uint32_t partitions_;
  std::uint64_t offset_ = 0;
  std::string piece_;
  std::string tail_;
  BatchSummary summary_;
};

}  // namespace cobble

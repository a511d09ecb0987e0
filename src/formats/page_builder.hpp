// Makes pages of passages, wherever in the sources they stand, in bounded memory.
#pragma once

#include "disk/external_sort.hpp"
#include "formats/npy_rows.hpp"
#include "formats/record_sink.hpp"
#include "log/publisher.hpp"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace cobble {

/// One thread at a time uses it.
class PageBuilder {
 public:
  using Describe = std::function<std::string(Origin)>;

  /// Keeps references to `plan` and `options`. `vectors` are those that `options` names, if any.
  PageBuilder(const ScratchSpace& scratch, const UploadPlan& plan, const ImportOptions& options,
              std::optional<NpyRows> vectors, Describe describe);

  /// Takes the passages of the next chunk.
  Result<void> add(RecordSink& records);
  /// Publishes every page, and returns how many.
  Result<std::uint64_t> finish(Publisher& publisher);

 private:
  Result<void> complete(PassageLine& line, std::uint64_t record);
  Result<void> gather(std::string_view key, std::string_view payload, Publisher& publisher);
  Result<void> encode_gathered();
  Result<void> publish_gathered(Publisher& publisher);
  [[nodiscard]] Error in_gathered(const Error& error, const PassageLine& line) const;

  const UploadPlan& plan_;
  const ImportOptions& options_;
  std::optional<NpyRows> vectors_;
  Describe describe_;
  std::string embedding_;
  std::size_t dimensions_ = 0;  // The table's, or else those of the first vector.
  std::uint64_t records_ = 0;   // Good and bad.
  ExternalSort sort_;

  std::string key_;
  std::vector<PassageLine> gathered_;
  std::uint64_t gathered_bytes_ = 0;
  std::string encoded_;
  RecordBlock block_;
  std::size_t block_bytes_ = 0;
  std::uint64_t pages_ = 0;
};

}  // namespace cobble

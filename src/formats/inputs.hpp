// Which files the sources of an import stand for, in which order and in which format.
// Directories are listed again for each pass, so that memory does not grow with their files.
#pragma once

#include "formats/built_shards.hpp"
#include "formats/dynamodb_export.hpp"
#include "formats/format.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <vector>

namespace cobble {

/// Fails for a file that cannot be read, since leaving it out would lose its records without a
/// word.
Result<void> check_readable(const Input& input);

class Inputs {
 public:
  using Visitor = std::function<Result<void>(const Input& input)>;

  /// Keeps a reference to `options`.
  explicit Inputs(const ImportOptions& options) : options_(options) {}

  /// Call first. Lists every source, so that a missing one fails the import before it begins, and
  /// notes the ignored files in `report`.
  Result<void> survey(const std::stop_token& stop, ImportReport& report);

  [[nodiscard]] std::optional<std::uint64_t> total_bytes() const { return total_bytes_; }
  [[nodiscard]] const std::set<ImportFormat>& formats() const { return formats_; }
  /// Some of the inputs are changes to the others.
  [[nodiscard]] bool later_wins() const;

  /// If there are any, they are all that is read.
  [[nodiscard]] const std::vector<BuiltShard>& built_shards() const { return built_shards_; }

  /// Leaves out all but a run of the inputs, such that the shards together have each once.
  /// Returns a digest of the whole list, which is not 0.
  Result<std::uint64_t> keep_share(Shard shard);

  Result<void> for_each(const Visitor& visit) const;
  /// The file and line, for a message.
  [[nodiscard]] std::string describe(Origin origin) const;

  /// They say what changed in a table, and not all that it holds.
  [[nodiscard]] bool hold_only_changes(bool first_are_changes) const;

 private:
  struct Source {
    std::string location;
    std::shared_ptr<Storage> storage;
  };

  Result<void> survey_source(const Source& source, ImportReport& report);
  Result<void> check_exports();
  Result<void> choose_built_shards(ImportReport& report);
  void count(const Input& input);
  /// Empty for a file that is to be read.
  [[nodiscard]] std::string_view reason_to_ignore(const StoredFile& file) const;
  [[nodiscard]] Input input_for(const Source& source, const StoredFile& file) const;

  const ImportOptions& options_;
  std::vector<Source> sources_;
  std::vector<DynamoDbExport> exports_;         // If there are any, they are all that is read.
  std::optional<std::string> outside_exports_;  // A data file that is no part of one.
  std::optional<std::uint64_t> total_bytes_ = 0;
  std::set<ImportFormat> formats_;
  BuiltShards built_;
  std::vector<BuiltShard> built_shards_;
  std::optional<std::string> outside_build_;  // A data file that is no part of one.
  std::uint64_t first_kept_ = 0;
  std::uint64_t past_kept_ = UINT64_MAX;
};

}  // namespace cobble

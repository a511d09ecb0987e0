// What a store offers the systems that are built on it: Pillar and the event tables.
#pragma once

#include "base/pacer.hpp"
#include "log/truth.hpp"
#include "replica/reader.hpp"

namespace cobble {

class ReplicaReader;

/// The calls that `Database` also has mean the same.
class Host {
 public:
  virtual ~Host() = default;

  [[nodiscard]] virtual const Truth& truth() const = 0;
  /// Null in a stand-alone store.
  [[nodiscard]] virtual Leases* leases() const = 0;
  virtual Reader& reader() = 0;
  /// The table's published rows, without asking the catalog each time. The pointer changes when
  /// they may have.
  virtual Result<std::shared_ptr<const StateRows>> published_state(std::string_view table) = 0;
  struct AtHand {
    ReplicaReader& replica;
    std::shared_ptr<const StateRows> published;
  };
  /// Never waits. Nothing unless this process has all of the table, and its rows are in memory.
  virtual std::optional<AtHand> at_hand(std::string_view /*table*/) { return std::nullopt; }

  /// Fails at once if the catalog is known to be away.
  virtual Result<void> check_reachable() = 0;
  /// To be called after each commit of a write, and with no files after a change of published rows.
  virtual Result<void> show_write(const std::string& table, std::span<const BatchObject> files) = 0;
  /// Returns once reads show all that was done to the table, its published rows included.
  virtual Result<void> await_readers(const std::string& table) = 0;

  virtual Result<TableOptions> table_options(std::string_view table) = 0;
  virtual Result<void> create_table(std::string_view table, const TableOptions& options) = 0;
  virtual Result<UploadPlan> begin_upload(const UploadRequest& request) = 0;
  virtual Result<void> stage_file(std::string_view upload_id, std::uint64_t number,
                                  const Path& file) = 0;
  virtual Result<CommitReceipt> commit_upload(std::string_view upload_id,
                                              std::uint64_t file_count) = 0;
  virtual Result<void> abort_upload(std::string_view upload_id) = 0;

  /// Gives way to reads for a moment, if there are any. Fails once the store is closing.
  Result<void> pause() const {
    return truth().scratch.pacer != nullptr ? truth().scratch.pacer->pause() : Result<void>();
  }
};

}  // namespace cobble

#include "log/restore.hpp"

#include <ranges>
#include <tuple>

namespace cobble {
namespace {

/// Fills `names`: objects get names that are this store's own, so that it may collect them.
Result<void> copy_and_commit(const Truth& truth, const BackupSet& source, Snapshot& snapshot,
                             std::map<std::string, std::string>& names) {
  COBBLE_TRY(truth.catalog.restore({}));  // Refuses a store with tables before the long copy.
  for (const BatchObject& file : snapshot.objects()) {
    COBBLE_ASSIGN(const ScratchPath copy, source.get(file, truth.scratch));
    COBBLE_TRY(
        truth.publish({&copy.path(), 1}, [&](std::span<const BatchObject> stored) -> Result<void> {
          names[file.object] = stored.front().object;
          return {};
        }));
  }
  for (Snapshot::Contents& contents : snapshot.versions) {
    for (BatchObject& file : contents.files) {
      file.object = names.at(file.object);
    }
  }
  return truth.catalog.restore(snapshot);
}

}  // namespace

Result<void> restore_snapshot(const Truth& truth, const BackupSet& source, Snapshot snapshot) {
  std::map<std::string, std::string> names;
  Result<void> outcome = copy_and_commit(truth, source, snapshot, names);
  if (!outcome) {
    const auto copied = names | std::views::values | std::ranges::to<std::vector>();
    std::ignore =
        truth.catalog.discard(copied);  // Failing that, the search for orphans finds them.
    std::ignore = truth.collect_garbage();
  }
  return outcome;
}

}  // namespace cobble

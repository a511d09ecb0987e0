// Puts a backup into an empty store.
#pragma once

#include "log/backup_set.hpp"
#include "log/truth.hpp"

namespace cobble {

/// Copies the files, then commits all tables at once. A failure or a crash leaves the store empty.
Result<void> restore_snapshot(const Truth& truth, const BackupSet& source, Snapshot snapshot);

}  // namespace cobble

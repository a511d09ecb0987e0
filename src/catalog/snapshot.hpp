// All that a catalog says at one moment: what a backup copies, and a restore puts back.
#pragma once

#include <cobble/query.hpp>
#include <cobble/result.hpp>

#include "catalog/rows.hpp"
#include "catalog/state.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace cobble {

struct Snapshot {
  struct Contents {
    Version version;                   ///< Without its id: a restore gives it a new one.
    std::vector<BatchObject> files{};  ///< Each partition's in the order of its list.
    StateRows state{};                 ///< The table's, beside its current version.
  };

  WriteToken last_commit{};
  std::vector<Contents> versions{};

  /// Each object once, although versions may share it.
  [[nodiscard]] std::vector<BatchObject> objects() const;
};

/// The manifest of a backup (docs/file-format.md).
std::string snapshot_to_json(const Snapshot& snapshot);
/// Accepts only what a catalog could hold.
Result<Snapshot> snapshot_from_json(std::string_view json);

}  // namespace cobble

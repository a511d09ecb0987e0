// Rows that belong to a table but must outlive its compactions, such as a cursor or a seal.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace cobble {

/// Names and values are UTF-8.
using StateRows = std::map<std::string, std::string, std::less<>>;

/// Rows whose names begin with this reach every reader, without its asking the catalog.
inline constexpr std::string_view published_prefix = "!";

/// Made in the transaction of a commit, which fails with `conflict` unless all is as expected.
struct StateChange {
  /// Nothing stands for a row that is absent.
  using Rows = std::map<std::string, std::optional<std::string>>;

  Rows expected{};
  Rows changed{};
  /// No import into the table may be under way: it has made its files by the old rows.
  bool without_uploads = false;
};

}  // namespace cobble

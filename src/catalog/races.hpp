// The conflict of a writer whom another has overtaken, which it can mend by reading again.
#pragma once

#include "base/errors.hpp"

namespace cobble {

inline constexpr std::string_view race_ending = " meanwhile, so nothing was written";

/// `change` is such as "the queue changed".
inline Error lost_race(std::string change) {
  return {ErrorCode::conflict, std::move(change.append(race_ending))};
}

inline bool is_lost_race(const Error& error) {
  return error.code == ErrorCode::conflict && error.message.ends_with(race_ending);
}

}  // namespace cobble

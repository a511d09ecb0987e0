// Choosing the buckets of future slices from the sizes of present ones.
#pragma once

#include "events/asker.hpp"
#include "log/host.hpp"
#include "types/events/packer.hpp"

namespace cobble::events {

inline constexpr double least_target_bytes = 2.0 * mebibyte;
inline constexpr double most_target_bytes = 10.0 * mebibyte;

std::string settings_to_row(SliceSettings settings);
SliceSettings settings_from_row(std::string_view text);
/// What new slices get.
SliceSettings current_settings(const StateRows& rows, const EventOptions& options);

/// For an ID that grows at this rate: the narrowest time bucket that reaches the target, with as
/// many event buckets as then keep it within that.
SliceSettings choose_settings(double bytes_a_second, std::chrono::seconds slice);

/// Samples the buckets that have the current settings, and changes those if the buckets miss the
/// target. It needs at least `least_buckets` of them.
Result<TuneReport> tune(Host& host, const std::string& table, const TableOptions& options,
                        std::int64_t now, std::size_t least_buckets);

}  // namespace cobble::events

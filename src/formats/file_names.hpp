// What the name of a file says about its contents.
#pragma once

#include <cobble/import.hpp>

#include <string_view>

namespace cobble {

bool has_compressed_name(std::string_view name);

/// `json`, unless the name says otherwise.
ImportFormat format_from_name(std::string_view name);

/// Whether a path below a directory is what jobs, editors and desktops leave beside data:
/// markers, checksums, notes and hidden files.
bool is_clutter(std::string_view relative);

}  // namespace cobble

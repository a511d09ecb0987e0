// Keeps an import that someone else asked for within the places that the operator allows.
#pragma once

#include "formats/local_storage.hpp"

#include <span>

namespace cobble {

/// Whatever really lies outside every root is `forbidden`, whether it exists or not.
std::shared_ptr<Storage> confined(std::shared_ptr<Storage> storage,
                                  std::span<const std::string> roots);

/// Whether it really is one of the roots, or lies below one.
bool lies_below(const std::string& location, std::span<const std::string> roots);

/// A link may be changed between a check and the open, so what was opened must be checked too.
OpenCheck confining_check(std::span<const std::string> roots);

}  // namespace cobble

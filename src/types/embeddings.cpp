#include "types/embeddings.hpp"

#include <cobble/page.hpp>

#include "base/errors.hpp"

namespace cobble {

Result<void> add_embeddings(Embeddings& known, const Embeddings& added) {
  std::size_t fresh = 0;
  for (const auto& [name, dimensions] : added) {
    const auto found = known.find(name);
    if (found == known.end()) {
      ++fresh;
    } else if (found->second != dimensions) {
      return fail(ErrorCode::invalid_value,
                  "embedding {} has {} dimensions here, and {} in other pages; give each model's "
                  "vectors their own name",
                  quote(name), dimensions, found->second);
    }
  }
  if (fresh > 0 && known.size() + fresh > max_embeddings) {
    return fail(ErrorCode::too_large,
                "a table has at most {} embeddings; --replace forgets those that are out of use",
                max_embeddings);
  }
  known.insert_range(added);
  return {};
}

std::string describe_embeddings(const Embeddings& embeddings) {
  std::string names;
  for (const auto& [name, dimensions] : embeddings) {
    names.append(names.empty() ? "" : ", ").append(quote(name));
  }
  return names.empty() ? "none" : names;
}

}  // namespace cobble

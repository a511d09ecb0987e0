#include "log/truth.hpp"

#include "batch/batch_file.hpp"

#include <tuple>

namespace cobble {

Result<void> Truth::publish(
    std::span<const Path> files,
    const std::function<Result<void>(std::span<const BatchObject>)>& name_them) const {
  std::vector<std::string> names;
  std::vector<LocalObject> local;
  std::vector<BatchObject> stored;
  for (const Path& file : files) {
    COBBLE_ASSIGN(const BatchSummary summary, read_summary(scratch.files, file));
    names.push_back(catalog.new_object_name());
    local.push_back({names.back(), file});
    stored.push_back({names.back(), summary});
  }
  Result<void> outcome = local.empty() ? Result<void>() : objects.put(local);
  if (outcome) {
    outcome = name_them(stored);
  }
  if (!outcome) {
    std::ignore = catalog.discard(names);  // Failing that, the search for orphans finds them.
  }
  return outcome;
}

Result<void> Truth::collect_garbage(const Fence& fence) const {
  constexpr std::size_t at_a_time = 1000;
  while (true) {
    COBBLE_ASSIGN(const auto garbage, catalog.garbage(at_a_time, fence));
    for (const std::string& object : garbage) {
      COBBLE_TRY(objects.remove(object));
    }
    COBBLE_TRY(catalog.forget_garbage(garbage));
    if (garbage.size() < at_a_time) {
      return {};
    }
  }
}

}  // namespace cobble

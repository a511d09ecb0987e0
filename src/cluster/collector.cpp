#include "cluster/collector.hpp"

#include "log/maintenance.hpp"

namespace cobble {

Result<void> collect(const Truth& truth, const Fence& fence) {
  COBBLE_TRY(truth.catalog.expire_versions());
  COBBLE_TRY(end_idle_work(truth.catalog));
  COBBLE_TRY(truth.catalog.trim_old_logs(fence));
  return truth.collect_garbage(fence);
}

Result<void> find_orphans(const Truth& truth, const Fence& fence) {
  constexpr std::size_t at_a_time = 1000;
  const Time cutoff = truth.catalog.clock().now() - orphan_age;
  COBBLE_TRY(truth.catalog.close_to_objects_before(cutoff, fence));
  std::vector<std::string> old;
  COBBLE_TRY(truth.objects.list([&](std::string_view name) -> Result<void> {
    if (Catalog::birth_of(name) < cutoff) {
      old.emplace_back(name);
    }
    return old.size() < at_a_time ? Result<void>() : truth.catalog.discard(std::exchange(old, {}));
  }));
  return truth.catalog.discard(old);
}

}  // namespace cobble

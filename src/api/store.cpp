#include <cobble/store.hpp>

#include "api/cluster_backend.hpp"
#include "api/local_backend.hpp"
#include "base/errors.hpp"

namespace cobble {

Result<std::shared_ptr<CatalogBackend>> CatalogBackend::open(const StoreOptions& options,
                                                             const Environment& environment) {
  if (!options.catalog.empty()) {
    COBBLE_ASSIGN(auto member, ClusterBackend::open(options, environment));
    return {std::move(member)};
  }
  if (options.cluster.node || !options.tables.empty()) {
    return fail(ErrorCode::invalid_argument, "a node or a replica of tables needs a catalog");
  }
  COBBLE_ASSIGN(auto alone, LocalBackend::open(options, environment));
  return {std::move(alone)};
}

Result<Store> Store::open(const StoreOptions& options) {
  COBBLE_ASSIGN(auto backend, CatalogBackend::open(options, {}));
  return StoreAccess::wrap(std::move(backend));
}

Result<void> Store::advertise(std::string_view url) const { return backend().advertise(url); }

}  // namespace cobble

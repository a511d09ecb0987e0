// The catalog and the object store: what every writer needs, with or without a replica.
#pragma once

#include "catalog/catalog.hpp"
#include "objects/object_store.hpp"

#include <span>

namespace cobble {

struct Truth {
  Catalog& catalog;
  ObjectStore& objects;
  ScratchSpace scratch;

  /// Puts finished batch files in the object store, then lets `name_them` commit them to the
  /// catalog. If either fails, those that the catalog does not name become garbage.
  Result<void> publish(
      std::span<const Path> files,
      const std::function<Result<void>(std::span<const BatchObject>)>& name_them) const;
  /// Deletes the objects that are garbage.
  Result<void> collect_garbage(const Fence& fence = {}) const;
};

}  // namespace cobble

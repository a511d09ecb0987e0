// The seam of the read path: a replica, a remote node and a router are each a `Reader`.
#pragma once

#include <cobble/query.hpp>
#include <cobble/result.hpp>
#include <cobble/values.hpp>

namespace cobble {

class Reader {
 public:
  virtual ~Reader() = default;

  /// Never blocks. Calls `done` exactly once: inline if memory can answer, otherwise on a thread
  /// of the library. The query's views may die when this returns.
  virtual void read(const Query& query, ReadCallback done) = 0;

  /// The same for a caller that waits, and whose thread can therefore do the work.
  virtual Result<Values> read(const Query& query) = 0;
};

}  // namespace cobble

// What the follower and the compactor work on.
#pragma once

#include "base/pacer.hpp"
#include "log/truth.hpp"
#include "replica/replica.hpp"

namespace cobble {

struct Parts : Truth {
  Replica& replica;
  Pacer& pacer;
};

}  // namespace cobble

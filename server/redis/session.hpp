// The Redis protocol on a connection, for reads.
#pragma once

#include "net/connection.hpp"

namespace cobble::server::redis {

/// It must outlive the sessions that it makes.
SessionFactory session_factory(Services& services);

}  // namespace cobble::server::redis

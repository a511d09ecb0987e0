// HTTP/1.1 on a connection.
#pragma once

#include "net/connection.hpp"

namespace cobble::server::http {

/// It must outlive the sessions that it makes.
SessionFactory session_factory(Services& services, const Endpoint& listening_on);

}  // namespace cobble::server::http

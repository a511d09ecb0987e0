#include <cobble/status.hpp>

namespace cobble {

std::string_view release() { return COBBLE_RELEASE; }

}  // namespace cobble

// Pages as a type of table.
#pragma once

#include "types/table_type.hpp"

namespace cobble {

const TableType& pages_type(VectorType vectors);

}  // namespace cobble

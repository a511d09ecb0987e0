// The two long jobs that feed Pillar. Both run in the caller, and resume where they stopped.
#pragma once

#include "pillar/service.hpp"

namespace cobble::pillar {

Result<LoadReport> load(PillarService& service, const LoadOptions& options);
Result<LoadReport> backfill(PillarService& service, const BackfillOptions& options);

}  // namespace cobble::pillar

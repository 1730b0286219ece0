// Running the clusters of one launch.
#pragma once

#include "emulator/machine.hpp"

namespace cutejit::detail {

/// Returns when all have ended. Throws the EmulationError of the earliest cluster that fails.
void run_grid(const EmulatedKernel& kernel, const LaunchRequest& request);

}  // namespace cutejit::detail

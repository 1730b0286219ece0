// Putting a deadlock in the user's terms.
#pragma once

#include "emulator/machine.hpp"

namespace cutejit::detail {

/// Throws EmulationError, saying who waits where, and for what. `unstarted` more clusters cannot become resident.
[[noreturn]] void report_deadlock(const std::vector<const Cluster*>& clusters, std::int64_t unstarted = 0);

}  // namespace cutejit::detail

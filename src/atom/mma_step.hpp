// Issuing one matrix instruction.
#pragma once

#include <cutejit/atom/mma.hpp>

namespace cutejit::detail {

/// The values of one instruction, each as a layout of one mode.
struct MmaStep {
  View c;
  View a;
  View b;
  Boolean accumulate;
};

void issue_wgmma(const MmaAtom& atom, const MmaStep& step);

}  // namespace cutejit::detail

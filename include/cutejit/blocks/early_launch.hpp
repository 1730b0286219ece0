// Starting a kernel while the one before it is ending, on the GPUs that can.
#pragma once

#include <cutejit/cutejit.hpp>
#include <cutejit/graph/argument_checks.hpp>

namespace cutejit {

/// Launches a kernel as `launch` does, but from sm_90 on the kernel may start before the one ahead of it in the stream
/// has ended. So `body` must call `await_inputs` before it touches global memory. Any `require` of host values in
/// `body` is checked before the launch, even if it lies in a branch, so a lambda that a kernel's user supplies can
/// check its own arguments.
inline void launch_early(LaunchConfig config, const std::function<void()>& body,
                         const Where& where = Where::current()) {
  config.dependent = target_sm() >= 90;
  const detail::ArgumentChecks in_front_of_launch;
  launch(config, body, where);
}

/// In a kernel of `launch_early`: waits until the kernel before it has ended, and lets the one after it start.
inline void await_inputs(const Where& where = Where::current()) {
  if (target_sm() < 90) return;
  wait_for_prior_grid(where);
  launch_dependent_grids(where);
}

}  // namespace cutejit

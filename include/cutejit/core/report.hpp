// What a compile reports about itself.
#pragma once

#include <optional>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace cutejit {

/// How much of a kernel one multiprocessor of the target can hold at once.
struct Occupancy {
  int blocks = 0;     ///< The blocks that are resident on one SM at once.
  int warps = 0;      ///< The warps of the resident blocks.
  int max_warps = 0;  ///< The most warps that an SM can hold.
  /// Each of "registers", "shared memory", "warps", "blocks" and "barriers" that leaves no room for another block.
  std::vector<std::string> limits{};

  /// The resident warps as a share of `max_warps`, from 0 to 1.
  [[nodiscard]] double fraction() const { return static_cast<double>(warps) / max_warps; }
};

/// What one kernel takes of a GPU.
struct KernelReport {
  std::string symbol;   ///< The kernel's name in the PTX, and in profilers.
  int registers = 0;    ///< The registers of each thread.
  int local_bytes = 0;  ///< The bytes of each thread's stack, spills included.
  int spill_bytes = 0;  ///< The bytes of spill stores and spill loads together.
  /// The shared memory of a block. If the launch's `smem` is a run-time value, the least that it may be.
  int shared_bytes = 0;
  int threads = 0;  ///< The threads of a block, or 0 if that is a run-time value.
  /// How much of the kernel an SM holds. It is empty if the block's threads or shared memory are run-time values.
  std::optional<Occupancy> occupancy{};
  /// What will make the kernel slow: spills, local memory, serialised wgmma, an ignored change of registers.
  std::vector<std::string> warnings{};
  /// False if the kernel's stack has no known bound, as with recursion in a linked library. `local_bytes` is then the
  /// least.
  bool knows_local_bytes = true;
  /// False if the launch's `smem` is a run-time value.
  bool knows_shared_bytes = true;
};

/// The time of one stage. The host code compiles beside the kernels, so its time is only the wait for it.
struct StageTime {
  std::string stage;        ///< The stage's name, such as "trace", "ptx" or "assemble".
  double milliseconds = 0;  ///< How long the stage took, on the wall clock.
};

/// A stage that has just ended. The views last only for the hook's call.
struct StageEvent {
  std::string_view function;  ///< The jit function's name.
  std::string_view stage;     ///< The stage's name, such as "trace", "ptx" or "assemble".
  double milliseconds = 0;    ///< How long the stage took, on the wall clock.
  std::string_view output{};  ///< The PTX, cubin or CPU object, where the stage made one.
};

/// The occupancy as text, such as "50% (32 of 64 warps, in 4 blocks), limited by registers".
std::string to_string(const Occupancy& occupancy);

}  // namespace cutejit
#pragma GCC visibility pop

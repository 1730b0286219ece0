// What a compile reports about itself.
#pragma once

#include <string>
#include <vector>

namespace cutejit {

/// What the assembler says of one kernel.
struct KernelReport {
  std::string symbol;
  int registers = 0;
  int local_bytes = 0;  ///< Each thread's stack, spills included.
  int spill_bytes = 0;  ///< Stored and loaded.
  /// What will make it slow: spills, local memory, serialised wgmma, an ignored change of registers.
  std::vector<std::string> warnings{};
};

struct StageTime {
  std::string stage;
  double milliseconds = 0;
};

}  // namespace cutejit

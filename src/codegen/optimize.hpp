// LLVM's middle end.
#pragma once

#include <cstdint>

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace cutejit::detail {

enum class Pipeline : std::uint8_t { Gpu, Cpu };

void run_passes(llvm::Module& module, llvm::TargetMachine& machine, Pipeline pipeline, int opt_level);

}  // namespace cutejit::detail

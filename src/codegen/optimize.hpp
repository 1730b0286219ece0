// LLVM's middle end.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace llvm {
class Module;
class TargetMachine;
}  // namespace llvm

namespace cutejit::detail {

enum class Pipeline : std::uint8_t { Gpu, Cpu };

/// The passes, as `opt -passes` reads them.
std::string passes_for(Pipeline pipeline, int opt_level);

/// Is given the name of each pass that has just run.
using AfterPass = std::function<void(std::string_view)>;

void run_passes(llvm::Module& module, llvm::TargetMachine& machine, const std::string& pass_list,
                const AfterPass& after_pass);

}  // namespace cutejit::detail

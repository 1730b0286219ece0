#include "codegen/pass_gate.hpp"

#include "codegen/large_functions.hpp"

#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

namespace cutejit::detail {
namespace {

constexpr unsigned most_instructions = 5000;  ///< For the CPU.

/// The searches for accesses that can be merged, and for sums that they can share, compare each pair in a block.
constexpr std::ptrdiff_t most_accesses_in_block = 512;

}  // namespace

void PassGate::skip_slow_passes(const llvm::Module& module) {
  const auto is_access = [](const llvm::Instruction& instruction) {
    return llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction);
  };
  for (const llvm::Function& function : module) {
    if (llvm::any_of(function,
                     [&](const auto& block) { return llvm::count_if(block, is_access) > most_accesses_in_block; }))
      skipped_.insert({"load-store-vectorizer", "slsr", "nary-reassociate"});
    if (is_large(function)) {
      skipped_.insert(
          {"gvn", "slsr", "nary-reassociate", "Loop Strength Reduction", "Canonicalize Freeze Instructions in Loops"});
    }
    // So much code for the CPU seldom runs for as long as it would take to optimise.
    if (!module.getTargetTriple().isNVPTX() &&
        (is_large(function) || function.getInstructionCount() > most_instructions))
      skips_all_ = true;
  }
}

bool PassGate::shouldRunPass(llvm::StringRef pass, llvm::StringRef /*unit*/) const {
  // Without this one, the stack would grow with the kernel's length.
  return pass == "stack-slot-coloring" || (!skips_all_ && !skipped_.contains(pass));
}

}  // namespace cutejit::detail

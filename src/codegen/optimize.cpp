#include "codegen/optimize.hpp"

#include <cutejit/core/error.hpp>

#include <llvm/Passes/PassBuilder.h>

namespace cutejit::detail {
namespace {

std::string passes_for(Pipeline pipeline, int opt_level) {
  if (pipeline == Pipeline::Cpu) {
    if (opt_level == 0) return "globaldce";  // For a debugger, every line keeps its code.
    return "coro-early,function(sroa,early-cse,simplifycfg,adce),cgscc(coro-split),coro-cleanup,function(simplifycfg),"
           "globaldce";
  }
  // Even unoptimised, fragments must become registers.
  if (opt_level == 0) return "default<O0>,function(sroa,adce)";
  return cat("default<O", opt_level, ">");
}

}  // namespace

void run_passes(llvm::Module& module, llvm::TargetMachine& machine, Pipeline pipeline, int opt_level) {
  // The trace has unrolled and vectorised what the user asked for.
  llvm::PipelineTuningOptions tuning;
  tuning.LoopUnrolling = false;
  tuning.LoopInterleaving = false;
  tuning.LoopVectorization = false;
  tuning.SLPVectorization = false;

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graphs;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder{&machine, tuning};
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graphs);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graphs, modules);

  llvm::ModulePassManager passes;
  if (llvm::Error error = builder.parsePassPipeline(passes, passes_for(pipeline, opt_level))) {
    throw InternalError(llvm::toString(std::move(error)));
  }
  passes.run(module, modules);
}

}  // namespace cutejit::detail

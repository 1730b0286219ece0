#include "codegen/optimize.hpp"

#include <cutejit/core/error.hpp>

#include "codegen/addresses.hpp"
#include "codegen/constant_choices.hpp"
#include "codegen/counted_whiles.hpp"
#include "codegen/idle_loops.hpp"
#include "codegen/large_functions.hpp"
#include "core/format.hpp"

#include <llvm/Passes/PassBuilder.h>

namespace cutejit::detail {
namespace {

/// Calls `after_pass`. What that throws is kept in `failure`, since no exception may pass through LLVM.
void watch_passes(llvm::PassInstrumentationCallbacks& callbacks, const AfterPass& after_pass,
                  std::exception_ptr& failure) {
  const auto report = [&](llvm::StringRef type, const auto&... /*unit and analyses*/) {
    const bool only_runs_others = type.contains("PassManager") || type.contains("PassAdaptor") ||
                                  type.contains("RequireAnalysisPass") || type.contains("InvalidateAnalysisPass");
    if (failure || only_runs_others) return;
    try {
      const llvm::StringRef name = callbacks.getPassNameForClassName(type);
      after_pass(name.empty() ? type : name);
    } catch (...) {
      failure = std::current_exception();
    }
  };
  callbacks.registerAfterPassCallback(report);
  callbacks.registerAfterPassInvalidatedCallback(report);
}

/// Lets a list of passes name one of ours.
template <class Pass>
void offer(llvm::PassBuilder& builder, llvm::PassInstrumentationCallbacks& callbacks) {
  callbacks.addClassToPassName(Pass::name(), Pass::text);
  builder.registerPipelineParsingCallback([](llvm::StringRef name, llvm::FunctionPassManager& passes,
                                             llvm::ArrayRef<llvm::PassBuilder::PipelineElement> /*inner*/) {
    if (name == Pass::text) passes.addPass(Pass{});
    return name == Pass::text;
  });
}

}  // namespace

std::string passes_for(Pipeline pipeline, int opt_level) {
  if (pipeline == Pipeline::Cpu) {
    if (opt_level == 0) return "globaldce";  // For a debugger, every line keeps its code.
    return "function(sroa,early-cse,simplifycfg,adce),globaldce";
  }
  // Even unoptimised, fragments must become registers. The trace has folded and unrolled, and the assembler does the
  // rest, so LLVM's own O3 takes five times as long as this list and gives no faster code.
  const std::string_view passes =
      opt_level == 0 ? "sroa,adce"
      : opt_level == 1
          ? "sroa,early-cse,simplifycfg,delete-idle-loops"
          : "nvvm-intr-range,sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,select-constants,"
            "simplifycfg,loop-simplify,unroll-counted-whiles,loop-mssa(licm),derive-addresses,delete-idle-loops";
  return fmt::format("nvvm-reflect,always-inline,globaldce,function({})", passes);
}

void run_passes(llvm::Module& module, llvm::TargetMachine& machine, const std::string& pass_list,
                const AfterPass& after_pass) {
  std::exception_ptr failure;
  llvm::PassInstrumentationCallbacks callbacks;
  if (after_pass) watch_passes(callbacks, after_pass, failure);
  // Moving a load out of a loop takes LLVM time that grows with the square of the number of loops before it, and so
  // does the analysis of counters that our own passes ask for.
  if (has_large_function(module)) {
    callbacks.registerShouldRunOptionalPassCallback([](llvm::StringRef pass, const llvm::Any& /*unit*/) {
      return pass != "LICMPass" && pass != UnrollCountedWhiles::name() && pass != DeriveAddresses::name();
    });
  }

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graphs;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder{&machine, llvm::PipelineTuningOptions{}, std::nullopt, &callbacks};
  offer<SelectConstants>(builder, callbacks);
  offer<UnrollCountedWhiles>(builder, callbacks);
  offer<DeriveAddresses>(builder, callbacks);
  offer<DeleteIdleLoops>(builder, callbacks);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graphs);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graphs, modules);

  llvm::ModulePassManager passes;
  if (llvm::Error error = builder.parsePassPipeline(passes, pass_list)) {
    throw InternalError(llvm::toString(std::move(error)));
  }
  passes.run(module, modules);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace cutejit::detail

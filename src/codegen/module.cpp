// A module of LLVM IR on its way from the graph to code: its target machine, and the order of the stages.
#include "codegen/abi.hpp"
#include "codegen/codegen.hpp"
#include "codegen/large_functions.hpp"
#include "codegen/link.hpp"
#include "codegen/lowering.hpp"
#include "codegen/optimize.hpp"
#include "codegen/pass_gate.hpp"
#include "codegen/resumable.hpp"
#include "codegen/workarounds.hpp"
#include "core/format.hpp"

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/VirtualFileSystem.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <mutex>

namespace cutejit::detail {

struct IrModule::State {
  State(const std::string& triple, std::string_view cpu, std::string_view features, int level, Pipeline passes);

  /// Throws what LLVM has reported, if anything.
  void check(const char* stage) const {
    if (errors.empty()) return;
    const std::string message = "LLVM could not compile this function.";
    CompilationError::Details details{
        .stage = stage, .log = errors, .remedies = {"Set CUTE_PRINT_PASSES=1 to see the IR after each pass."}};
    if (settings != nullptr) settings->fail(message, std::move(details));
    throw CompilationError(message, std::move(details));
  }

  PassGate gate;
  llvm::LLVMContext context;
  llvm::Module module{"cutejit", context};
  std::unique_ptr<llvm::TargetMachine> machine;
  int opt_level;
  Pipeline pipeline;
  std::string errors;
  const Settings* settings = nullptr;
};

namespace {

/// Without a handler, LLVM prints an error and exits.
void collect_diagnostic(const llvm::DiagnosticInfo* diagnostic, void* errors) {
  if (diagnostic->getSeverity() != llvm::DS_Error) return;
  llvm::raw_string_ostream stream{*static_cast<std::string*>(errors)};
  llvm::DiagnosticPrinterRawOStream printer{stream};
  diagnostic->print(printer);
  stream << '\n';
}

std::unique_ptr<IrModule::State> cpu_state(int opt_level) {
  return std::make_unique<IrModule::State>(llvm::sys::getProcessTriple(), "", "", opt_level, Pipeline::Cpu);
}

}  // namespace

IrModule::State::State(const std::string& triple, std::string_view cpu, std::string_view features, int level,
                       Pipeline passes)
    : opt_level(level), pipeline(passes) {
  initialize_llvm();
  const llvm::Triple parsed{triple};
  std::string problem;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(parsed, problem);
  if (target == nullptr) throw InternalError(problem);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;  // The graph has decided what is fused.
  machine.reset(target->createTargetMachine(parsed, cpu, features, options, llvm::Reloc::PIC_, llvm::CodeModel::Small,
                                            static_cast<llvm::CodeGenOptLevel>(level)));
  module.setTargetTriple(parsed);
  module.setDataLayout(machine->createDataLayout());
  context.setDiagnosticHandlerCallBack(collect_diagnostic, &errors);
}

void initialize_llvm() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::InitializeNativeTargetAsmParser();
    // These settings belong to our own, hidden copy of LLVM. Shared addresses are 32 bits wide.
    llvm::cl::getRegisteredOptions()["nvptx-short-ptr"]->addOccurrence(0, "", "true");
    // Sinking is bad for wgmma, as `for_gpu` says. Other kernels still have the back end's sinking.
    llvm::cl::getRegisteredOptions()["instcombine-code-sinking"]->addOccurrence(0, "", "false");
    // LLVM sorts the terms of a sum anew for each term that is added, up to this size.
    llvm::cl::getRegisteredOptions()["scalar-evolution-huge-expr-threshold"]->addOccurrence(0, "", "256");
    // LLVM makes this on first use, behind a guard that ThreadSanitizer cannot see.
    llvm::vfs::getRealFileSystem();
    llvm::install_fatal_error_handler(
        [](void*, const char* reason, bool) { throw InternalError(fmt::format("LLVM gave up: {}", reason)); });
  });
}

std::string codegen_identity() { return fmt::format("{} {}", LLVM_VERSION_STRING, llvm::sys::getProcessTriple()); }

IrModule::IrModule(std::unique_ptr<State> state) : state_(std::move(state)) {
  state_->check("lower");
  std::string problems;
  llvm::raw_string_ostream stream{problems};
  if (llvm::verifyModule(state_->module, &stream))
    throw InternalError("the lowering made invalid LLVM IR:\n" + problems);
}

IrModule::IrModule(IrModule&& other) noexcept = default;
IrModule::~IrModule() = default;

IrModule IrModule::for_gpu(const Graph& graph, std::span<const OutlinedKernel> kernels, const Settings& settings,
                           std::span<const Library> libraries) {
  auto state = std::make_unique<State>("nvptx64-nvidia-cuda", settings.target->name, "+ptx90", settings.opt_level,
                                       Pipeline::Gpu);
  state->settings = &settings;
  // Sinking would move arithmetic on accumulators past the next wgmma, which then needs copies of them all.
  if (has_any<inst::Wgmma>(graph, root_region)) state->gate.skip("machine-sink");
  lower_for_gpu(graph, kernels, settings, state->module);
  link_ir(state->module, libraries, settings);
  return IrModule{std::move(state)};
}

IrModule IrModule::for_host(const Graph& graph, std::span<const OutlinedKernel> kernels) {
  auto state = cpu_state(1);
  lower_for_host(graph, kernels, state->module);
  return IrModule{std::move(state)};
}

IrModule IrModule::for_export(std::span<const HostPart> hosts, const std::string& table, const std::string& assembly) {
  auto state = cpu_state(1);
  llvm::Module& module = state->module;
  std::vector<llvm::Constant*> functions;
  for (const auto& [graph, kernels] : hosts) {
    lower_for_host(graph, kernels, module);
    llvm::Function* host = module.getFunction(host_symbol);
    host->setName("cutejit_host");
    host->setLinkage(llvm::GlobalValue::InternalLinkage);
    functions.push_back(host);
  }
  auto* type = llvm::ArrayType::get(functions.front()->getType(), functions.size());
  llvm::GlobalVariable* array = module.getOrInsertGlobal(table, type);
  array->setInitializer(llvm::ConstantArray::get(type, functions));
  array->setConstant(true);
  array->setLinkage(llvm::GlobalValue::InternalLinkage);
  llvm::appendToCompilerUsed(module, {array});
  module.setModuleInlineAsm(assembly);
  return IrModule{std::move(state)};
}

IrModule IrModule::for_emulator(const Graph& graph, std::span<const OutlinedKernel> kernels, const Settings& settings,
                                bool checks) {
  auto state = cpu_state(settings.is_debuggable() ? 0 : 1);
  lower_for_emulator(graph, kernels, settings, checks, state->module);
  return IrModule{std::move(state)};
}

std::vector<std::string> IrModule::undefined_functions() const { return detail::undefined_functions(state_->module); }

void IrModule::optimize(const AfterPass& after_pass) {
  if (state_->opt_level > 0) promote_variables_of_large_functions(state_->module);
  if (state_->pipeline == Pipeline::Gpu) fence_values_beyond_half(state_->module);
  run_passes(state_->module, *state_->machine, passes_for(state_->pipeline, state_->opt_level), after_pass);
  if (state_->pipeline == Pipeline::Gpu) {
    remove_arithmetic_fences(state_->module);
    keep_wrapping_loops_rolled(state_->module);
    hide_shift_counts(state_->module);
  } else if (state_->opt_level > 0) {  // For a debugger, each thread has a stack of its own instead.
    make_kernels_resumable(state_->module);
  }
  state_->check("optimise");
}

std::string IrModule::text() const {
  std::string text;
  llvm::raw_string_ostream stream{text};
  state_->module.print(stream, nullptr);
  return text;
}

std::string IrModule::emit() && {
  state_->gate.skip_slow_passes(state_->module);
  state_->context.setOptPassGate(state_->gate);
  llvm::SmallString<0> bytes;
  {
    llvm::raw_svector_ostream stream{bytes};
    llvm::legacy::PassManager passes;
    const auto kind =
        state_->pipeline == Pipeline::Gpu ? llvm::CodeGenFileType::AssemblyFile : llvm::CodeGenFileType::ObjectFile;
    if (state_->machine->addPassesToEmitFile(passes, stream, nullptr, kind))
      throw InternalError("LLVM cannot emit for this target.");
    passes.run(state_->module);
  }
  state_->check("ptx");
  return state_->pipeline == Pipeline::Gpu ? without_faulty_instructions(bytes.str()) : std::string{bytes};
}

}  // namespace cutejit::detail

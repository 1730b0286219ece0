#include "core/option_table.hpp"

#include "core/format.hpp"
#include "core/option_values.hpp"

namespace cutejit::detail {
namespace {

using Text = std::string_view;

/// The member of the settings, or of one of their parts, that `member` names.
template <class S, class T, class Owner>
auto& field(S& settings, T Owner::* member) {
  if constexpr (std::same_as<Owner, DebugTrace>) {
    return settings.debug_trace.*member;
  } else if constexpr (std::same_as<Owner, ProfileSettings>) {
    return settings.profile.*member;
  } else {
    return settings.*member;
  }
}

template <auto member>
constexpr OptionValue on_off{"", [](Settings& s, Text text) { field(s, member) = parse_switch(text); },
                             [](const Settings& s) { return std::string{field(s, member) ? "1" : "0"}; }};

template <auto member, int most>
constexpr OptionValue number{"N", [](Settings& s, Text text) { field(s, member) = parse_number(text, most); },
                             [](const Settings& s) { return fmt::to_string(field(s, member)); }};

template <auto member>
constexpr OptionValue folder{"DIR", [](Settings& s, Text text) { s.*member = parse_path(text); },
                             [](const Settings& s) { return s.*member; }};

constexpr OptionValue target{"ARCH", [](Settings& s, Text text) { s.target = &Target::parse(text); },
                             [](const Settings& s) { return std::string{s.target->name}; }};

constexpr OptionValue ptxas{"TEXT", [](Settings& s, Text text) { s.ptxas_options = parse_ptxas_options(text); },
                            [](const Settings& s) { return join(s.ptxas_options, " "); }};

constexpr OptionValue libraries{"FILES", [](Settings& s, Text text) { s.link_libraries = parse_paths(text); },
                                [](const Settings& s) { return LinkLibraries{s.link_libraries}.text(); }};

template <auto member>
constexpr OptionValue name{"NAME", [](Settings& s, Text text) { field(s, member) = text; },
                           [](const Settings& s) { return field(s, member); }};

template <auto member>
constexpr OptionValue numbers{"LIST", [](Settings& s, Text text) { field(s, member) = NumberSet::parse(text); },
                              [](const Settings& s) { return to_string(field(s, member)); }};

constexpr OptionValue profile_folder{
    "DIR", [](Settings& s, Text text) { s.profile.folder = text.empty() ? "" : parse_path(text); },
    [](const Settings& s) { return s.profile.folder; }};

constexpr OptionValue cache_size{"SIZE", [](Settings& s, Text text) { s.cache_max_bytes = parse_size(text); }};
constexpr OptionValue log_level{"LEVEL", [](Settings& /*settings*/, Text text) { parse_log_level(text); }};

using Id = OptionId;
using S = Settings;
using P = ProfileSettings;

// clang-format off
constexpr auto table = std::to_array<OptionRow>({
    {Id::OptLevel, "OptLevel", "--opt-level", "CUTE_OPT_LEVEL", number<&S::opt_level, 3>,
     "How hard LLVM and the assembler optimise: 0 to 3. Default 3."},
    {Id::GPUArch, "GPUArch", "--gpu-arch", "CUTE_ARCH", target,
     "The target, such as sm_90a. Default: the GPU's own, or sm_90a on the emulator."},
    {Id::PtxasOptions, "PtxasOptions", "--ptxas-options", "CUTE_PTXAS_OPTIONS", ptxas,
     "More options for the assembler, such as --maxrregcount=64. With -v, its log is printed."},
    {Id::EnableAssertions, "EnableAssertions", "--enable-assertions", "CUTE_ENABLE_ASSERTIONS", on_off<&S::assertions>,
     "Check assertions and the bounds of tensors on a GPU too, as the emulator always does."},
    {Id::NoFMAContraction, "NoFMAContraction", "--no-fma-contraction", "CUTE_NO_FMA_CONTRACTION",
     on_off<&S::no_fma_contraction>, "Round each product before it is added. A call of fma stays fused."},
    {Id::GenerateLineInfo, "GenerateLineInfo", "--generate-line-info", "CUTE_LINEINFO", on_off<&S::line_info>,
     "Put source lines into the cubin, for ncu, cuda-gdb and compute-sanitizer. Default: on only for a report."},
    {Id::LinkLibraries, "LinkLibraries", "--link-libraries", "CUTE_LINK_LIBRARIES", libraries,
     "The files, between commas, that define external device functions: .bc, .ll, .ptx, .o or .a."},
    {Id::EnableTVMFFI, "EnableTVMFFI", "--enable-tvm-ffi", "CUTE_ENABLE_TVM_FFI", on_off<&S::tvm_ffi>,
     "Make an exported function callable through Apache TVM FFI."},
    {Id::MaxNodes, "MaxNodes", "--max-nodes", "CUTE_MAX_NODES", number<&S::max_nodes, 1'000'000'000>,
     "Refuse a trace that records more operations than this. Default 1000000."},
    {Id::DryRun, "DryRun", "--dry-run", "CUTE_DRYRUN", on_off<&S::dry_run>,
     "Trace, and make what other options ask to see. Compile nothing else, and launch nothing."},
    {Id::NoCache, "NoCache", "--no-cache", "CUTE_NO_CACHE", on_off<&S::no_cache>,
     "Neither read nor write the disk cache."},

    {Id::KeepIR, "KeepIR", "--keep-ir", "CUTE_KEEP_IR", on_off<&S::keep_ir>,
     "Write the graph and the optimised LLVM IR to the dump folder."},
    {Id::KeepPTX, "KeepPTX", "--keep-ptx", "CUTE_KEEP_PTX", on_off<&S::keep_ptx>,
     "Write the PTX to the dump folder."},
    {Id::KeepCUBIN, "KeepCUBIN", "--keep-cubin", "CUTE_KEEP_CUBIN", on_off<&S::keep_cubin>,
     "Write the cubin to the dump folder."},
    {Id::KeepSASS, "KeepSASS", "--keep-sass", "CUTE_KEEP_SASS", on_off<&S::keep_sass>,
     "Write the SASS to the dump folder. It needs nvdisasm."},
    {Id::DumpDir, "DumpDir", "--dump-dir", "CUTE_DUMP_DIR", folder<&S::dump_dir>,
     "The dump folder. Default: the current one."},
    {Id::ReportDir, "ReportDir", "--report-dir", "CUTE_REPORT_DIR", folder<&S::report_dir>,
     "Write a folder here for each function, with every stage and report.html, as cutejit dump does."},
    {Id::ReportFunction, "ReportFunction", "--report-function", "CUTE_REPORT_FUNCTION", name<&S::report_function>,
     "Report only on the function of this name."},
    {Id::ReportPasses, "ReportPasses", "--report-passes", "CUTE_REPORT_PASSES", on_off<&S::report_passes>,
     "Add the IR after each of LLVM's passes to the report's folder."},

    {Id::PrintIR, "PrintIR", "--print-ir", "CUTE_PRINT_IR", on_off<&S::print_ir>,
     "Print the graph as it was traced.", {"CUTE_PRINT_AFTER_PREPROCESSOR"}},
    {Id::PrintPasses, "PrintPasses", "--print-passes", "CUTE_PRINT_PASSES", on_off<&S::print_passes>,
     "Print the IR after each of LLVM's passes.", {"MLIR_ENABLE_DUMP", "LLVM_IR_ENABLE_DUMP"}},
    {Id::TimeStages, "TimeStages", "--time-stages", "CUTE_TIME_STAGES", on_off<&S::time_stages>,
     "Print the time of each stage."},

    {Id::CountAccesses, "CountAccesses", "--count-accesses", "CUTE_COUNT_ACCESSES", on_off<&S::count_accesses>,
     "On the emulator, count bank conflicts and sectors for each line, and print them after a function's first call."},
    {Id::ProfileDir, "ProfileDir", "--profile-dir", "CUTE_PROFILE_DIR", profile_folder,
     "Record a timeline inside each kernel, as cutejit profile does, and write a trace here for each launch."},
    {Id::ProfileKernel, "ProfileKernel", "--profile-kernel", "CUTE_PROFILE_KERNEL", name<&P::kernel>,
     "Record only the kernel, or the kernels of the function, of this name."},
    {Id::ProfileBlocks, "ProfileBlocks", "--profile-blocks", "CUTE_PROFILE_BLOCKS", numbers<&P::blocks>,
     "The blocks to record, such as 0,4-7 or all. Default 0."},
    {Id::ProfileLaunches, "ProfileLaunches", "--profile-launches", "CUTE_PROFILE_LAUNCHES", numbers<&P::launches>,
     "The launches of each kernel to record. Default 0-2."},
    {Id::ProfileLane, "ProfileLane", "--profile-lane", "CUTE_PROFILE_LANE", number<&P::lane, warp_threads - 1>,
     "The lane that records for its warp. Default 0."},
    {Id::ProfileEvents, "ProfileEvents", "--profile-events", "CUTE_PROFILE_EVENTS", number<&P::events, P::most_events>,
     "The events that each warp has room for, at least. Default 16000."},
    {Id::ProfileAllWarps, "ProfileAllWarps", "--profile-all-warps", "CUTE_PROFILE_ALL_WARPS", on_off<&P::all_warps>,
     "Give each warp a track, and not only the first of each role."},

    {Id::EnableGDB, "EnableGDB", "--enable-gdb", "CUTE_ENABLE_GDB", on_off<&S::gdb>,
     "Let gdb into emulated kernels, with the names of parameters, loop counters and allocated tensors."},
    {Id::Debug, "DebugTrace", "--debug", "CUTE_DEBUG", on_off<&S::debug>,
     "Bypass the cache, print and save the debug trace, report changed globals, and let gdb into emulated kernels."},
    {Id::DebugArgs, "DebugTrace::args", "--debug-args", "CUTE_DEBUG_ARGS", on_off<&DebugTrace::args>,
     "In the debug trace: each argument's type, shape, strides, device and first values. Default on."},
    {Id::DebugGraph, "DebugTrace::graph", "--debug-graph", "CUTE_DEBUG_GRAPH", on_off<&DebugTrace::graph>,
     "In the debug trace: each node with its source line, inputs and outputs. Default on."},
    {Id::DebugFlow, "DebugTrace::flow", "--debug-flow", "CUTE_DEBUG_FLOW", on_off<&DebugTrace::flow>,
     "In the debug trace: the producers and consumers of each buffer. Default on."},
    {Id::DebugCode, "DebugTrace::code", "--debug-code", "CUTE_DEBUG_CODE", on_off<&DebugTrace::code>,
     "In the debug trace: the LLVM IR and the PTX. Default on."},
    {Id::DebugHost, "DebugTrace::host", "--debug-host", "CUTE_DEBUG_HOST", on_off<&DebugTrace::host>,
     "In the debug trace: the host function's signature, buffers, marshalling and launches. Default on."},
    {Id::DebugMeta, "DebugTrace::meta", "--debug-meta", "CUTE_DEBUG_META", on_off<&DebugTrace::meta>,
     "In the debug trace: options, key, times and resources. Default on."},
    {Id::DebugMaxElements, "DebugTrace::max_elements", "--debug-max-elements", "CUTE_DEBUG_MAX_ELEMENTS",
     number<&DebugTrace::max_elements, 1'000'000>, "How many values of each array the debug trace shows. Default 100."},
    {Id::DebugIndent, "DebugTrace::indent", "--debug-indent", "CUTE_DEBUG_INDENT", number<&DebugTrace::indent, 16>,
     "Spaces for each level of the debug trace. Default 2."},

    {Id::None, "", "", "CUTE_DEVICE", {"DEVICE"},
     "auto, cuda, cuda:N or emulator. Default auto: a GPU if there is one, else the emulator."},
    {Id::None, "", "", "CUTE_LOG_LEVEL", log_level,
     "off, warning, info (each compile) or debug (each stage and cache file). Default warning."},
    {Id::None, "", "", "CUTE_CACHE_DIR", {"DIR"},
     "The disk cache. Default: cutejit in XDG_CACHE_HOME, or in ~/.cache."},
    {Id::None, "", "", "CUTE_CACHE_MAX_SIZE", cache_size,
     "The size at which the cache drops its least recently used entries, such as 500M. Default 2GiB."},
    {Id::None, "", "", "CUTE_CACHE_SHARED", on_off<&S::cache_shared>,
     "Trust a cache that other users can write, and let them read your entries. Entries hold code that you will run."},
    {Id::None, "", "", "CUTE_MEMORY_POOL", {},
     "Take arrays from the GPU's memory pool. Default on. Off, they are plain allocations, which CUDA IPC can share."},
    {Id::None, "", "", "CUTE_EMULATOR_CHECKS", {},
     "Check bounds, races and barriers on the emulator. Default on."},
    {Id::None, "", "", "CUTE_EMULATOR_WORKERS", {"N"},
     "The most threads that the emulator uses. Default: one for each core."},
    {Id::None, "", "", "CUTE_EMULATOR_SEED", {"N"},
     "Shuffle the order of the emulator's threads. Default 0: in order."},
    {Id::None, "", "", "CUDA_TOOLKIT_PATH", {"DIR"},
     "The toolkit that has nvdisasm and nvJitLink. Default: search the usual places."},
});
// clang-format on

}  // namespace

std::span<const OptionRow> option_table() { return table; }

void OptionRow::apply(Settings& settings, std::string_view source, std::string_view text) const {
  blaming(source, [&] { value.read(settings, text); });
}

}  // namespace cutejit::detail

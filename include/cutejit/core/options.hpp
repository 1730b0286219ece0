// Compile options. `cutejit options` lists them with their flags and environment variables.
//
// An option that is a type takes its value in braces, as in `OptLevel{2}` and `GPUArch{"sm_90a"}`. One that is a
// constant is a switch: `KeepPTX` turns it on, and `KeepPTX(false)` off.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#pragma GCC visibility push(default)
namespace cutejit {
namespace detail {

/// Names an option. `src/core/option_table.cpp` has a row for each.
enum class OptionId : std::uint8_t {
  // clang-format off
  None,
  OptLevel, GPUArch, PtxasOptions, EnableAssertions, GenerateLineInfo, LinkLibraries, EnableTVMFFI, MaxNodes, DryRun, NoCache,
  NoFMAContraction,
  KeepIR, KeepPTX, KeepCUBIN, KeepSASS, DumpDir, ReportDir, ReportFunction, ReportPasses,
  PrintIR, PrintPasses, TimeStages,
  Debug, DebugArgs, DebugGraph, DebugFlow, DebugCode, DebugHost, DebugMeta, DebugMaxElements, DebugIndent,
  EnableGDB, CountAccesses,
  ProfileDir, ProfileKernel, ProfileBlocks, ProfileLaunches, ProfileLane, ProfileEvents, ProfileAllWarps,
  // clang-format on
};

template <OptionId Id>
struct TextOption {
  static constexpr OptionId id = Id;
  std::string value;
  [[nodiscard]] std::string text() const { return value; }
};

template <OptionId Id>
struct NumberOption {
  static constexpr OptionId id = Id;
  int value;
  [[nodiscard]] std::string text() const { return std::to_string(value); }
};

/// An option that is on when it is named. `KeepPTX(false)` turns it off.
template <OptionId Id>
struct Switch {
  static constexpr OptionId id = Id;
  bool value = true;
  constexpr Switch operator()(bool on) const { return {on}; }
  [[nodiscard]] std::string text() const { return value ? "1" : "0"; }
};

class PathsOption {
 public:
  static constexpr OptionId id = OptionId::LinkLibraries;

  PathsOption(std::initializer_list<std::string> paths) : paths_(paths) {}
  explicit PathsOption(std::vector<std::string> paths) : paths_(std::move(paths)) {}

  /// The paths between commas. A comma or backslash in a path gets a backslash before it.
  [[nodiscard]] std::string text() const;

 private:
  std::vector<std::string> paths_;
};

struct Settings;

}  // namespace detail

/// How hard LLVM and the assembler optimise: 0 to 3, by default 3.
using OptLevel = detail::NumberOption<detail::OptionId::OptLevel>;
/// The target to compile for, such as "sm_90a". By default it is the device's own.
using GPUArch = detail::TextOption<detail::OptionId::GPUArch>;
/// More options for the assembler, such as "-v --maxrregcount=64".
using PtxasOptions = detail::TextOption<detail::OptionId::PtxasOptions>;
/// Checks `assert_` and the bounds of tensors on a GPU too, as the emulator always does.
inline constexpr detail::Switch<detail::OptionId::EnableAssertions> EnableAssertions;
/// Rounds each product before it is added, so that `a * b + c` gives the bits of two operations. A call of `fma` stays
/// fused.
inline constexpr detail::Switch<detail::OptionId::NoFMAContraction> NoFMAContraction;
/// Puts the user's source lines into the cubin, for ncu, cuda-gdb and compute-sanitizer.
inline constexpr detail::Switch<detail::OptionId::GenerateLineInfo> GenerateLineInfo;
/// Makes `export_to_c` add an entry point for Apache TVM FFI.
inline constexpr detail::Switch<detail::OptionId::EnableTVMFFI> EnableTVMFFI;
/// The most operations that a trace may record before it is refused as a runaway.
using MaxNodes = detail::NumberOption<detail::OptionId::MaxNodes>;
/// Traces, and makes what other options ask to see. Nothing else is compiled, and calls launch nothing.
inline constexpr detail::Switch<detail::OptionId::DryRun> DryRun;
/// Neither reads nor writes the disk cache.
inline constexpr detail::Switch<detail::OptionId::NoCache> NoCache;

/// Writes the graph and the LLVM IR into DumpDir, as `{function}.{arch}.graph` and `.ll`.
inline constexpr detail::Switch<detail::OptionId::KeepIR> KeepIR;
/// Writes the PTX into DumpDir, as `{function}.{arch}.ptx`.
inline constexpr detail::Switch<detail::OptionId::KeepPTX> KeepPTX;
/// Writes the cubin into DumpDir, as `{function}.{arch}.cubin`.
inline constexpr detail::Switch<detail::OptionId::KeepCUBIN> KeepCUBIN;
/// Writes the disassembly into DumpDir, as `{function}.{arch}.sass`. It needs nvdisasm.
inline constexpr detail::Switch<detail::OptionId::KeepSASS> KeepSASS;
/// Where the `Keep` options and the debug trace write. By default the current folder.
using DumpDir = detail::TextOption<detail::OptionId::DumpDir>;

/// A folder for reports. Each function gets a folder in it, with every stage and a `report.html`, as from
/// `cutejit dump`.
using ReportDir = detail::TextOption<detail::OptionId::ReportDir>;
/// Limits the reports of ReportDir to the function of this name.
using ReportFunction = detail::TextOption<detail::OptionId::ReportFunction>;
/// Adds the IR after each of LLVM's passes to the report's folder.
inline constexpr detail::Switch<detail::OptionId::ReportPasses> ReportPasses;

/// Prints the graph, as it was traced, to stderr.
inline constexpr detail::Switch<detail::OptionId::PrintIR> PrintIR;
/// Prints the IR after each of LLVM's passes to stderr.
inline constexpr detail::Switch<detail::OptionId::PrintPasses> PrintPasses;
/// Prints the time of each stage to stderr.
inline constexpr detail::Switch<detail::OptionId::TimeStages> TimeStages;

/// Lets gdb into emulated kernels, and gives it the names of parameters, loop counters and allocated tensors.
inline constexpr detail::Switch<detail::OptionId::EnableGDB> EnableGDB;

/// Has the emulator count bank conflicts and sectors for each source line, and print them after a function's first
/// call.
inline constexpr detail::Switch<detail::OptionId::CountAccesses> CountAccesses;

/// Makes kernels record a timeline of their waits and of each `profile_range`, as `cutejit profile` does. Each launch
/// that is recorded becomes a trace in this folder. An empty name turns it off.
using ProfileDir = detail::TextOption<detail::OptionId::ProfileDir>;
/// Limits the timeline to the kernel of this name, or the kernels of the function of this name.
using ProfileKernel = detail::TextOption<detail::OptionId::ProfileKernel>;
/// The blocks that a timeline records, such as "0,4-7" or "all". They count from 0, with x fastest. By default block 0.
using ProfileBlocks = detail::TextOption<detail::OptionId::ProfileBlocks>;
/// The launches of each kernel that a timeline records, such as "10-12" or "all". By default "0-2".
using ProfileLaunches = detail::TextOption<detail::OptionId::ProfileLaunches>;
/// The lane that records its warp's timeline. By default 0, which is the one that `elect_one` picks.
using ProfileLane = detail::NumberOption<detail::OptionId::ProfileLane>;
/// Each warp has room for at least this many events in a timeline. A wait is one, and a range two. By default 16000.
using ProfileEvents = detail::NumberOption<detail::OptionId::ProfileEvents>;
/// Gives each warp a track in the timeline, and not only the first warp of each role.
inline constexpr detail::Switch<detail::OptionId::ProfileAllWarps> ProfileAllWarps;

/// The files that define the functions of `extern_function`: LLVM IR as bitcode or text, which is inlined; and PTX,
/// objects and `.a` archives of relocatable device code, which go through the CUDA linker.
using LinkLibraries = detail::PathsOption;

/// The option that CUTE_DEBUG=1 sets. It compiles afresh, prints the sections that its members choose to stderr, and
/// saves them in the dump folder as `debug_trace_{function}.json`.
struct DebugTrace {
  bool args = true;        ///< Each argument's type, shape, strides, device and first values.
  bool graph = true;       ///< Each node with its source line, inputs and users.
  bool flow = true;        ///< What writes and what reads each buffer.
  bool code = true;        ///< The LLVM IR and the PTX.
  bool host = true;        ///< The host function's signature, buffers, marshalling and launches.
  bool meta = true;        ///< Options, key, times and resources.
  int max_elements = 100;  ///< The values that are shown of each argument.
  int indent = 2;          ///< Spaces for each level of nesting.
};

/// Any compile option, such as OptLevel, KeepPTX or DebugTrace.
template <class T>
concept Option = std::same_as<T, DebugTrace> || requires(const T& option) {
  { T::id } -> std::convertible_to<detail::OptionId>;
  { option.text() } -> std::same_as<std::string>;
};

/// A set of options. What it leaves unset comes from the environment, and else has its default.
class Options {
 public:
  /// Makes a set of `options`. Throws ArgumentError for a bad value, as `set` and `parse` do.
  template <Option... Os>
  Options(const Os&... options) {
    (set(options), ...);
  }

  /// Reads a command line such as `--opt-level=2 --keep-ptx --dump-dir "my dumps"`.
  static Options parse(std::string_view text);

  /// Adds `option`, or replaces its earlier value.
  template <Option O>
  Options& set(const O& option) {
    assign(O::id, option.text());
    return *this;
  }
  /// Turns the debug trace on, with the sections that `trace` chooses.
  Options& set(const DebugTrace& trace);

 private:
  friend struct detail::Settings;
  void assign(detail::OptionId id, std::string_view value);

  std::map<detail::OptionId, std::string> values_;
};

}  // namespace cutejit
#pragma GCC visibility pop

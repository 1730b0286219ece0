// Debugging kernels on the emulator, and the compiler itself, with gdb.
#include "support/support.hpp"

using namespace cutejit;

namespace {

/// What gdb says to `commands`, with the debuggee on the emulator and the variable `switch_on` set.
std::string debug(const std::vector<std::string>& commands, const std::string& switch_on = "CUTE_DEBUG") {
  if (!Device::current().is_emulator()) SKIP("it concerns only the emulator");
  const test::TemporaryFolder folder;
  const test::ScopedVariable debugging{switch_on, "1"};
  const test::ScopedVariable dumps{"CUTE_DUMP_DIR", folder.path()};
  const test::ScopedVariable leaks{"LSAN_OPTIONS", "detect_leaks=0"};  // That check cannot run under a debugger.
  std::vector<std::string> words{"gdb",
                                 "--batch",
                                 "--nx",
                                 "--cd",  // The debuggee knows its source by a path from this folder.
                                 test::data_folder().parent_path(),
                                 "-ex",
                                 "set breakpoint pending on",
                                 "-x",
                                 test::install_root() / "share/cutejit/cutejit_gdb.py"};
  for (const std::string& command : commands) words.insert(words.end(), {"-ex", command});
  words.push_back(test::program("debuggee"));
  return test::run_program(words).output;
}

const std::string run = "run 2>/dev/null";

}  // namespace

TEST_CASE("gdb stops in one thread of a running kernel, steps across a barrier, and prints named values") {
  const std::string before = test::line_in("debuggee", "before the barrier");
  const std::string output = debug({"cute-break " + before + " 5 1", run, "print i", "print doubled", "next", "next",
                                    "next", "print other", "print threadIdx", "delete", "continue"});
  CHECK_THAT(output, Says("reverse_0 () at", before, "$1 = 69", "$2 = 138.5", "// after the barrier", "$3 = 244.5",
                          "$4 = {x = 5, y = 0, z = 0}", "exited normally"));
}

TEST_CASE("a plain breakpoint stops in the trace and then in the kernel, and takes a condition") {
  const std::string after = test::line_in("debuggee", "after the barrier");
  const std::string output =
      debug({"break " + test::line_in("debuggee", "the call"), "tbreak " + after, run, "print x", "continue",
             "print square", "print shared", "print x", "delete",
             "break " + after + " -force-condition if threadIdx.x == 7 && blockIdx.x == 0", "continue", "print other"});
  CHECK_THAT(output,
             Says("$1 = f32 at 0x", "(128):(1)", "$2 = (8,8):(8,1)",
                  "$3 = f32 in shared memory, Sw<1,0,3> o (8,8):(8,1)", "$4 = f32 in global memory, (%", "$5 = 112.5"));
}

TEST_CASE("with its own switch, gdb knows parameters, loop counters and tensors by their names in the source") {
  const std::string output =
      debug({"cute-break " + test::line_in("debuggee", "after the barrier") + " 5 1",
             "run",
             "print $at(x, 70)",
             "print $at(shared, 1, 2)",
             "print $at(shared, 8, 0)",
             "set print elements 2",
             "print x",
             "set print elements 200",
             "delete",
             "break " + test::line_in("debuggee", "the outer row") + " -force-condition if pass == 0 && row == 1",
             "continue",
             "print from",
             "print sums",
             "print bonus",
             "print arg3",
             "print spare",
             "print out",
             "print column",
             "print second",
             "delete",
             "cute-break " + test::line_in("debuggee", "the inner row"),
             "continue",
             "print row"},
            "CUTE_ENABLE_GDB");
  CHECK_THAT(output, Says("$1 = 70.25", "$2 = 162.5", "[8, 0] is not a coordinate of the shape [8, 8]",
                          "$3 = f32 128:1 = {[0] = 126.5, [1] = 124.5...}",
                          "$4 = f32 (3,2):(2,1) = {[0,0] = 1, [0,1] = 2, [1,0] = 3, [1,1] = 4, [2,0] = 5, [2,1] = 6}",
                          "$5 = f32 2:1 = {[0] = 4, [1] = 6}", "$6 = 100", "$7 = 5", "$8 = 0.5",
                          "$9 = f32 3:1 = {[0] = 103, [1] = 0, [2] = 0}", "No symbol \"column\"",
                          "No symbol \"second\"", "$10 = 7"));
  CHECK_THAT(output, !Says("launch("));  // As in the debug trace.
}

TEST_CASE("gdb stops in a stage of the compiler, and in a pass of LLVM") {
  const std::string output =
      debug({"break cutejit::detail::verify", "break llvm::GlobalDCEPass::run", run, "continue"});
  CHECK_THAT(output, Says("Breakpoint 1, ", "Breakpoint 2, "));
}

TEST_CASE("line information reaches the SASS") {
  const auto x = zeros<float>({4});
  const std::string where = test::line(1);
  const auto halve = jit([](Tensor<float> t) { launch({}, [&] { t(0) /= 3; }); });
  const std::string mark = "debugger_test.cpp\", line " + where.substr(where.find(':') + 1);
  CHECK_THAT(compile(halve, {GenerateLineInfo}, x).sass(), Says(mark));
  CHECK_THAT(compile(halve, x).sass(), !Says(mark));
}

TEST_CASE("a failed check in a kernel names its line, on both devices") {
  const test::ScopedVariable checks{"CUTE_ENABLE_ASSERTIONS", "1"};
  const test::Outcome asserted = test::run_program({test::program("faulting"), "assert"});
  CHECK(asserted.status == 3);
  CHECK_THAT(asserted.output, Says(test::line_in("faulting", "the assertion"), "thread 37 is unlucky", "\"faulty\""));
  CHECK_THAT(test::run_program({test::program("faulting"), "bounds"}).output,
             Says(test::line_in("faulting", "the bounds"), "(64) is outside the shape (64)"));
}

TEST_CASE("without assertions a GPU skips them, and a fault names its kernel") {
  test::need_gpu();
  CHECK(test::run_program({test::program("faulting"), "assert"}).output == "no error\n");
  const test::Outcome wild = test::run_program({test::program("faulting"), "wild"});
  CHECK(wild.status == 3);
  CHECK_THAT(wild.output, Says("DriverError", "faulty_0", "CUDA_ERROR_ILLEGAL_ADDRESS"));
}

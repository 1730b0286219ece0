// Each option and variable has its effect.
#include "support/sample.hpp"
#include "support/text.hpp"

#include <set>
#include <thread>

using namespace cute;
using std::string;
using std::vector;
using test::Sample;

namespace {

const auto polynomial = jit("polynomial", [](Tensor<float> x, int terms) {
  launch({.block = 32}, [&] {
    const auto powers = make_fragment<float>({terms});
    for (int i = 0; i < terms; ++i) powers(i) = x(thread_idx().x + 32 * i);
    sync_threads();
    for (int i = 0; i < terms; ++i) x(thread_idx().x + 32 * i) = powers(i) * powers(terms - 1 - i);
  });
});

CompiledFunction built(const Options& options, int terms = 4) {
  return compile(polynomial, options, zeros<float>({32 * terms}), terms);
}

string parse_error(std::string_view text) {
  return error_of<ArgumentError>([&] { Options::parse(text); });
}

/// `triple(x) + 1` for x = 2, where `triple` comes from a library.
int call_triple(const Options& options) {
  const auto out = zeros<int>({1});
  test::call(
      options,
      [](Tensor<int> y) {
        const auto triple = extern_function<int(int)>("triple", [](int x) { return 3 * x; });
        launch({}, [&] { y(0) = triple(y(0) + 2) + 1; });
      },
      out);
  return out.to_host()[0];
}

}  // namespace

TEST_CASE("the manual has the table of options") {
  CHECK_THAT(test::read_file(test::install_root() / "share/docs/options.md"),
             Says(Sample::tool({"options", "--markdown"}).output));
  CHECK_THAT(Sample::tool({"options"}).output, Says("--opt-level", "CUTE_EMULATOR_SEED"));
}

TEST_CASE("an option means the same typed, as a string and under each name of its variable") {
  const string plain = built({}).key();
  const string typed = built({OptLevel{1}}).key();
  CHECK(typed != plain);
  CHECK(built(Options::parse("--opt-level 1")).key() == typed);
  const test::ScopedVariable variable{GENERATE("CUTE_OPT_LEVEL", "CUTE_DSL_OPT_LEVEL", "CUTLASS_OPT_LEVEL"), "1"};
  CHECK(built({}).key() == typed);
  CHECK(built({OptLevel{3}}).key() == plain);
}

TEST_CASE("a switch takes each spelling of on and off") {
  const string off = built({}).key();
  for (const string on : {"1", "true", "ON", "Yes"})
    CHECK(built(Options::parse("--generate-line-info=" + on)).key() != off);
  for (const string no : {"0", "FALSE", "off", "nO"})
    CHECK(built(Options::parse("--generate-line-info=" + no)).key() == off);
}

TEST_CASE("a wrong option or value is refused, with the nearest right one") {
  CHECK_THAT(parse_error("--keep-pxt"), Says("--keep-pxt", "--keep-ptx"));
  CHECK_THAT(parse_error("--opt-level=7"), Says("0 to 3", "Did you mean 3"));
  CHECK_THAT(parse_error("--opt-level"), Says("--opt-level"));
  CHECK_THAT(parse_error("--dump-dir \"open"), Says("quot"));
  CHECK_THAT(Sample::run({"CUTE_KEEP_PTX=ture"}), Says("CUTE_KEEP_PTX", "Did you mean true"));
  CHECK_THAT(Sample::run({"CUTE_CACHE_MAX_SIZE=lots"}), Says("CUTE_CACHE_MAX_SIZE", "lots"));
}

TEST_CASE("the options for code change the code") {
  CHECK(built({OptLevel{0}}).sass() != built({OptLevel{3}}).sass());
  CHECK_THAT(string{built({GPUArch{"sm_80"}}).ptx()}, Says(".target sm_80"));
  CHECK_THAT(string{built({GenerateLineInfo}).ptx()}, Says(".loc", "options_test.cpp"));
  CHECK_THAT(string{built({}).ptx()}, !Says(".loc"));
  CHECK(built({EnableAssertions}).ptx().size() > built({}).ptx().size());
  CHECK(built({}, 60).kernels()[0].spill_bytes == 0);
  const KernelReport squeezed = built({PtxasOptions{"--maxrregcount=24"}}, 60).kernels()[0];
  CHECK(squeezed.registers <= 24);
  CHECK_THAT(squeezed.warnings.at(0), Says("spill"));
  const Sample sample;
  CHECK_THAT(Sample::run({"CUTE_PTXAS_OPTIONS=-v", "CUTE_KEEP_CUBIN=1"}), Says("registers", "one gives 10"));
}

TEST_CASE("the files asked for are written, on a cache hit too") {
  const Sample sample;
  const vector<string> keep{"CUTE_KEEP_IR=1", "CUTE_KEEP_PTX=1", "CUTE_KEEP_CUBIN=1", "CUTE_KEEP_SASS=1"};
  for (const char* source : {"compiled", "cached"}) {
    CHECK_THAT(Sample::run(keep), Says(source));
    for (const auto& [extension, content] :
         {std::pair{"graph", "launch("}, {"ll", "define "}, {"ptx", ".entry"}, {"cubin", "ELF"}, {"sass", "FMUL"}}) {
      const auto path = sample.dumps.path() / Sample::dumped("one", extension);
      CHECK_THAT(test::read_file(path), Says(content));
      std::filesystem::remove(path);
    }
  }
}

TEST_CASE("dumps neither overwrite each other nor leave their folder") {
  const Sample sample;
  built({KeepPTX}, 2);
  built({KeepPTX}, 3);
  CHECK(sample.dumps.names().size() == 2);
  const auto inner = sample.dumps.path() / "inner";
  CHECK_THAT(Sample::run({"CUTE_KEEP_PTX=1", "CUTE_DUMP_DIR=" + inner.string()}, {"../out", "/"}), Says("/ gives 10"));
  CHECK(sample.dumps.names().size() == 3);
  CHECK(std::distance(std::filesystem::directory_iterator{inner}, {}) == 2);
}

TEST_CASE("a dry run dumps, and neither compiles nor launches") {
  const Sample sample;
  CHECK_THAT(Sample::run({"CUTE_DRYRUN=1", "CUTE_PRINT_IR=1"}), Says("function \"one\"", "one gives 4"));
  CHECK(sample.cache.names().empty());
}

TEST_CASE("the variables that print do so, on a cache hit too") {
  const Sample sample;
  CHECK_THAT(Sample::run({"CUTE_TIME_STAGES=1"}), Says("trace", " ms"));
  CHECK_THAT(Sample::run({"CUTE_LOG_LEVEL=debug"}), Says("read ", ".cutejit"));
  CHECK_THAT(Sample::run({"CUTE_LOG_LEVEL=info"}), Says("cutejit: ", "\"one\"") && !Says(".cutejit"));
  CHECK_THAT(Sample::run({"CUTE_LOG_LEVEL=off"}), !Says("cutejit: "));
  CHECK_THAT(Sample::run({"CUTE_NO_CACHE=1"}), Says("compiled"));
  for (const string name : {"CUTE_PRINT_IR", "CUTE_PRINT_AFTER_PREPROCESSOR"})
    CHECK_THAT(Sample::run({name + "=1"}), Says("mul(", test::line_in("sample", "scale")));
  for (const string name : {"CUTE_PRINT_PASSES", "MLIR_ENABLE_DUMP", "LLVM_IR_ENABLE_DUMP"})
    CHECK_THAT(Sample::run({name + "=1"}), Says("instcombine", "fmul"));
}

TEST_CASE("CUDA_TOOLKIT_PATH says where nvdisasm is") {
  const Sample sample;
  const test::TemporaryFolder toolkit;
  const auto stand_in = toolkit.path() / "bin" / "nvdisasm";
  std::filesystem::create_directory(stand_in.parent_path());
  test::write_file(stand_in, "#!/bin/sh\necho from the toolkit\n");
  std::filesystem::permissions(stand_in, std::filesystem::perms::owner_all);
  const test::ScopedVariable path{"CUDA_TOOLKIT_PATH", toolkit.path()};
  CHECK_THAT(built({}).sass(), Says("from the toolkit"));
}

TEST_CASE("dumps and reports without a working nvdisasm give one warning") {
  const Sample sample;
  const test::TemporaryFolder toolkit;
  if (GENERATE(false, true)) test::write_file(toolkit.path() / "nvdisasm", "It cannot be run.");
  const string output =
      Sample::run({"CUTE_KEEP_SASS=1", "CUTE_KEEP_PTX=1", "CUDA_TOOLKIT_PATH=" + toolkit.path().string(),
                   "CUTE_REPORT_DIR=" + (toolkit.path() / "report").string()},
                  {"one", "two"});
  CHECK_THAT(output, Says("warning: no SASS", "nvdisasm", "CUDA_TOOLKIT_PATH"));
  CHECK(test::occurrences(output, "warning") == 1);
  CHECK(sample.dumps.names() == vector{Sample::dumped("one", "ptx"), Sample::dumped("two", "ptx")});
}

TEST_CASE("the cache is under XDG_CACHE_HOME by default") {
  const test::TemporaryFolder home;
  CHECK_THAT(Sample::run({"-u", "CUTE_CACHE_DIR", "XDG_CACHE_HOME=" + home.path().string()}), Says("compiled"));
  CHECK(home.names() == vector<string>{"cutejit"});
}

TEST_CASE("CUTE_EMULATOR_WORKERS says how many threads run blocks", "[threads]") {
  const DeviceScope scope{Device{"emulator"}};
  const auto threads_with = [](const char* workers) {
    const test::ScopedVariable variable{"CUTE_EMULATOR_WORKERS", workers};
    const auto ids = test::run<std::uint64_t>({.grid = 64}, 64, [](const Tensor<std::uint64_t>& out) {
      out(block_idx().x) = inline_ptx<std::uint64_t()>("mov.u64 %0, 0;", []() -> std::uint64_t {
        std::this_thread::sleep_for(std::chrono::milliseconds{5});
        return std::hash<std::thread::id>{}(std::this_thread::get_id());
      })();
    });
    return std::set(ids.begin(), ids.end()).size();
  };
  CHECK(threads_with("1") == 1);
  const std::size_t several = threads_with("3");
  CHECK((several == 2 || several == 3));
}

TEST_CASE("the debug trace has a switch for each section, and is saved") {
  const Sample sample;
  CHECK_THAT(Sample::run({"CUTE_DEBUG=1"}),
             Says("shape=[2]", "values=[2, 4]", "op=mul", "producers=[store", ".entry", "alignment=16", "registers="));
  CHECK_THAT(test::read_file(sample.dumps.path() / "debug_trace_one.json"), Says("\"function\"", "\"mul\""));
  CHECK(sample.cache.names().empty());
  for (const string section : {"ARGS", "GRAPH", "FLOW", "CODE", "HOST", "META"}) {
    const string output = Sample::run({"CUTE_DEBUG=1", "CUTE_DEBUG_" + section + "=0"});
    CHECK_THAT(output, !Says('\n' + section + ':') && Says(section == "META" ? "\nARGS:" : "\nMETA:"));
  }
  CHECK_THAT(Sample::run({"CUTE_DEBUG=1", "CUTE_DEBUG_MAX_ELEMENTS=1", "CUTE_DEBUG_INDENT=5"}),
             Says("values=[2", "\n     - argument") && !Says("[2, 4]"));
  CHECK_THAT(test::stderr_of([] { built({DebugTrace{.graph = false}}); }), Says("ARGS:") && !Says("GRAPH:"));
}

TEST_CASE("hooks see each stage and each compile, while they live") {
  string stages;
  vector<string> names;
  {
    const StageHook stage{[&](const StageEvent& event) { stages += string{event.stage} + ','; }};
    const CompileHook done{[&](const CompiledFunction& function) { names.emplace_back(function.name()); }};
    CHECK(!built({NoCache}).cubin().empty());
  }
  built({NoCache});
  CHECK_THAT(stages, Says("trace,", "lower,optimise,ptx,assemble,"));
  CHECK(names == vector<string>{"polynomial"});
}

TEST_CASE("a compilation error has its stage, log, code, settings and remedies") {
  try {
    std::ignore = test::trace_kernel([] { inline_ptx<void()>("no.such.instruction;", [] {})(); }).cubin();
    FAIL("it was assembled");
  } catch (const CompilationError& error) {
    CHECK(error.details().stage == "assemble");
    CHECK_THAT(error.details().log, Says("error"));
    CHECK_THAT(error.details().excerpt, Says("no.such.instruction"));
    CHECK_THAT(error.details().settings, Says("--opt-level=3"));
    CHECK(!error.details().remedies.empty());
  }
}

TEST_CASE("a kernel calls a function from LLVM IR, and a change to that is compiled") {
  const test::TemporaryFolder folder;
  const string path = folder.path() / "a, b.ll";
  const auto write = [&](int factor) {
    test::write_file(path, fmt::format("target triple = \"nvptx64-nvidia-cuda\"\ndefine i32 @triple(i32 %x) {{\n  %y = "
                                       "mul i32 %x, {}\n  ret i32 %y\n}}\n",
                                       factor));
  };
  write(3);
  CHECK(call_triple({LinkLibraries{path}}) == 7);
  const auto print = [] { cute::printf("{}", extern_function<int(int)>("triple", [](int) { return 0; })(1)); };
  const string before = test::trace_kernel(print, 1, {LinkLibraries{path}}).key();
  write(4321);
  const auto after = test::trace_kernel(print, 1, {LinkLibraries{path}});
  CHECK(after.key() != before);
  CHECK_THAT(string{after.ptx()}, Says("4321"));
  CHECK_THAT(error_of<CompilationError>([&] { std::ignore = test::trace_kernel(print).cubin(); }),
             Says("triple", "LinkLibraries"));
}

TEST_CASE("a kernel calls a function from PTX") {
  const test::TemporaryFolder folder;
  const string path = folder.path() / "triple.ptx";
  test::write_file(path, R"(.version 8.0
.target sm_80
.address_size 64
.visible .func (.param .b32 y) triple(.param .b32 x) {
  .reg .b32 r;
  ld.param.b32 r, [x];
  mul.lo.s32 r, r, 3;
  st.param.b32 [y], r;
  ret;
})");
  CHECK(call_triple({LinkLibraries{path}}) == 7);
  const test::ScopedVariable variable{"CUTE_LINK_LIBRARIES", path};
  CHECK(call_triple({}) == 7);
}

TEST_CASE("a kernel calls a function from bitcode, an object or an archive") {
  if (test::run_program({"sh", "-c", "command -v nvcc && command -v llvm-as"}).status != 0)
    SKIP("it needs nvcc and llvm-as");
  const test::TemporaryFolder folder;
  const auto in_folder = [&](const char* name) { return string{folder.path() / name}; };
  test::write_file(in_folder("a.ll"), "define i32 @triple(i32 %x) {\n  %y = mul i32 %x, 3\n  ret i32 %y\n}\n");
  test::write_file(in_folder("a.cu"), R"(extern "C" __device__ int triple(int x) { return 3 * x; })");
  REQUIRE(test::run_program({"llvm-as", in_folder("a.ll"), "-o", in_folder("a.bc")}).status == 0);
  REQUIRE(test::run_program({"nvcc", "-ccbin", test::system_compiler("g++"), "-dc",
                             "-arch=" + string{Device::current().arch()}, in_folder("a.cu"), "-o", in_folder("a.o")})
              .status == 0);
  REQUIRE(test::run_program({test::system_compiler("ar"), "rc", in_folder("a.a"), in_folder("a.o")}).status == 0);
  for (const char* name : {"a.bc", "a.o", "a.a"}) CHECK(call_triple({LinkLibraries{in_folder(name)}}) == 7);
}

// The cutejit command, and the library's pictures of layouts.
#include <cutejit/inspect/draw.hpp>

#include "support/sample.hpp"

using namespace cute;
using std::string;
using test::Sample;

TEST_CASE("the command has help and a version, and refuses what it does not know") {
  CHECK_THAT(Sample::tool({"--help"}).output, Says("dump", "inspect", "diff", "layout", "options", "doctor", "cache"));
  CHECK_THAT(Sample::tool({"--version"}).output, Says("cutejit 0."));
  CHECK(Sample::tool({"dumb"}).status != 0);
}

TEST_CASE("dump writes every stage of the chosen function") {
  const Sample sample;
  // The report quotes the sample's source, which it knows by a path from this folder.
  const string sources = test::data_folder().parent_path();
  const auto outcome =
      Sample::tool({"dump", "--arch", "sm_80", "--print-each-pass", "--function", "two", "--out", sample.dumps.path(),
                    "--", "env", "--chdir", sources, "CUTE_DEVICE=emulator", test::program("sample"), "one", "two"});
  CHECK(outcome.status == 0);
  REQUIRE(sample.dumps.names() == std::vector<string>{"two"});
  for (const auto& [name, content] : {std::pair{"00-before.graph", "mul("},
                                      {"pass-000.lowering.ll", "fmul"},
                                      {"zz-after.ll", "fmul"},
                                      {"two.sm_80.ptx", ".target sm_80"},
                                      {"cubin/two.sm_80.cubin", "ELF"},
                                      {"cubin_index.json", "cubin/two.sm_80.cubin"},
                                      {"launch_sites.txt", "block=[32, 1, 1]"},
                                      {"REPORT.json", "\"pipeline\""},
                                      {"report.html", "&lt;/script&gt;"}})
    CHECK_THAT(test::read_file(sample.dumps.path() / "two" / name), Says(content));
  CHECK(Sample::tool({"dump", "--out", sample.dumps.path(), "--", "false"}).status == 1);
}

TEST_CASE("inspect and diff read cubins, and refuse other files") {
  const Sample sample;
  const string fast = sample.dumps.path() / Sample::dumped("fast", "cubin");
  const string slow = sample.dumps.path() / Sample::dumped("slow", "cubin");
  CHECK_THAT(Sample::run({"CUTE_KEEP_CUBIN=1"}, {"fast"}), Says("gives 10"));
  CHECK_THAT(Sample::run({"CUTE_KEEP_CUBIN=1", "CUTE_OPT_LEVEL=0"}, {"slow"}), Says("gives 10"));
  CHECK_THAT(Sample::tool({"inspect", fast}).output,
             Says("fast_0", "registers", "spills", "limited by blocks", "FMUL"));
  CHECK_THAT(Sample::tool({"inspect", fast, "--smem", "60000"}).output, Says("limited by shared memory"));
  CHECK_THAT(Sample::tool({"diff", fast, fast}).output, Says("the same mix"));
  CHECK_THAT(Sample::tool({"diff", fast, slow}).output, Says("fast_0 -> slow_0", "MOV") && !Says("the same mix"));
  test::write_file(slow, test::read_file(fast).substr(0, 300));
  const auto truncated = Sample::tool({"inspect", slow});
  CHECK(truncated.status == 1);
  CHECK_THAT(truncated.output, Says("error: ", "cubin"));
}

TEST_CASE("ncu shows the user's source") {
  test::need_gpu();
  if (test::run_program({"sh", "-c", "command -v ncu"}).status != 0) SKIP("ncu is not on PATH");
  const auto outcome =
      test::run_program({"env", "CUTE_LINEINFO=1", "ncu", "--section", "SourceCounters", "--page", "source",
                         "--print-source", "cuda,sass", "--import-source", "yes", "--source-folders",
                         test::data_folder() / "programs", test::program("sample"), "one"});
  CHECK_THAT(outcome.output, Says("sample.cpp", "const Index i = thread_idx().x;", "FMUL"));
}

TEST_CASE("doctor checks the installation, and gives remedies") {
  const Sample sample;
  CHECK_THAT(Sample::tool({"doctor"}).output, Says("LLVM", "driver", sample.cache.path().string(), "a kernel ran"));
  std::filesystem::permissions(sample.cache.path(), std::filesystem::perms::all);
  CHECK_THAT(Sample::tool({"doctor"}).output, Says("PROBLEM", "chmod go-w"));
}

TEST_CASE("the calculator answers each line of its input") {
  CHECK_THAT(Sample::tool({"layout", "-"}, "size((_2, 3):(1, 2))\r\nsize(\r\ncosize(4:2)").output,
             Catch::Matchers::Matches("6\nerror: .*\n7\n"));
}

TEST_CASE("layouts are drawn") {
  const Sample sample;
  CHECK_THAT(Sample::tool({"layout", "(2,3):(3,1)", "--table"}).output, Says("0 | 0 1 2\n1 | 3 4 5\n"));
  const auto picture = sample.dumps.path() / "layout.svg";
  CHECK(Sample::tool({"layout", "(2,3):(3,7)", "--svg", picture}).status == 0);
  CHECK_THAT(test::read_file(picture), Says("<svg", ">17<"));
  CHECK_THAT(Sample::tool({"layout", "(4096,4096)", "--table"}).output, Says("error: "));
  CHECK_THAT(to_svg(make_tiled_mma(make_mma_atom<half_t>())), Says("T31", "V7"));
}

TEST_CASE("bank conflicts are counted") {
  CHECK(bank_conflicts(make_layout(32, 1), 4).ways == 1);
  CHECK(bank_conflicts(make_layout(32, 0), 4).ways == 1);
  CHECK(bank_conflicts(make_layout(32, 32), 4).ways == 32);
  CHECK(bank_conflicts(make_layout(32, 33), 4).ways == 1);
  CHECK(bank_conflicts(make_layout(32, 64), 2, 16).ways == 8);
  CHECK(bank_conflicts(composition(Swizzle{3, 3, 3}, make_layout(32, 64)), 2, 16).ways == 1);
}

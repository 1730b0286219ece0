#include "support/sample.hpp"

TEST_CASE("a profiler sees the stages of a compile, and each call, as NVTX ranges") {
  const test::Sample sample;
  const std::string listener = test::install_root() / "lib/libtest-nvtx-listener.so";
  const std::string output = test::Sample::run({"NVTX_INJECTION64_PATH=" + listener});
  CHECK_THAT(output, Says("domain CuteJIT\n", "push trace\npop\n", "push hash\n", "push load\n", "push one\npop\n"));
  CHECK(test::occurrences(output, "push ") == test::occurrences(output, "pop\n"));
}

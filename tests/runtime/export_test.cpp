#include <cutejit/runtime/export.hpp>

#include "support/support.hpp"

using namespace cute;

namespace {

const auto pad = jit("pad", [](Tensor<half_t> x, Int8 step, int threads) {
  require(step > 0, "a step of {} is not positive.", step);
  launch({.block = threads}, [&] { x(0, thread_idx().x) = cast<half_t>(step); });
});

CompiledFunction for_target(const char* arch, const Array<half_t>& x = describe<half_t>({4, 64}).mark_static(0)) {
  return compile(pad, {GPUArch{arch}}, x, 1, 32);
}

}  // namespace

TEST_CASE("an exported function needs only C, and checks its arguments") {
  const test::TemporaryFolder folder;
  export_to_c(folder.path(), {for_target("sm_90a"), for_target("sm_80")});
  CHECK(folder.names() == std::vector<std::string>{"pad.h", "pad.o"});
  CHECK_THAT(test::read_file(folder.path() / "pad.h"), Says("sm_90a, sm_80", "shape (4, any), strides (64, 1)"));
  const std::string symbols =
      test::run_program({"nm", "--extern-only", "--defined-only", folder.path() / "pad.o"}).output;
  CHECK(test::occurrences(symbols, "\n") == 2);
  CHECK_THAT(symbols, Says("pad_call", "pad_error"));

  test::write_file(folder.path() / "main.c", R"(#include "pad.h"
#include <stdio.h>
#define TRY(...) if (pad(&(cutejit_tensor){__VA_ARGS__}, -3, 0)) puts(pad_error())
int main(void) {
  TRY((void*)256, CUTEJIT_BF16, 2, {4, 9}, {64, 1});
  TRY((void*)256, CUTEJIT_F16, 3, {4, 9, 1}, {64, 1, 1});
  TRY((void*)258, CUTEJIT_F16, 2, {4, 9}, {64, 1});
  TRY((void*)256, CUTEJIT_F16, 2, {5, 9}, {64, 1});
  TRY((void*)256, CUTEJIT_F16, 2, {4, 9}, {64, 2});
  TRY((void*)256, CUTEJIT_F16, 2, {4, -9}, {64, 1});
  TRY((void*)256, CUTEJIT_F16, 2, {4, INT64_MAX}, {64, 1});
  TRY(0, CUTEJIT_F16, 2, {4, 9}, {64, 1});
  TRY(0, CUTEJIT_F16, 2, {4, 0}, {64, 1});
})");
  const auto program = folder.path() / "main";
  const auto built =
      test::run_program({test::system_compiler("gcc"), "-std=c99", "-Wall", "-Wextra", "-Werror",
                         folder.path() / "main.c", folder.path() / "pad.o", "-ldl", "-lm", "-o", program});
  REQUIRE(built.output.empty());
  const std::string output = test::run_program({program}).output;
  CHECK_THAT(output, Says("pad: argument 1 does not hold f16", "has rank 3", "aligned to 2 bytes",
                          "extent 5 in mode 0, and the function was compiled for 4", "stride 2 in mode 1",
                          "a negative extent", "beyond the limit of 2^48", "has no data"));
  CHECK_THAT(output, Says("a step of -3 is not positive") || Says("no CUDA driver"));
}

TEST_CASE("what cannot be exported is refused") {
  const test::TemporaryFolder folder;
  const auto refusal = [&](const std::vector<CompiledFunction>& targets) {
    return error_of<ArgumentError>([&] { export_to_c(folder.path(), targets); });
  };
  CHECK_THAT(refusal({}), Says("from 1 to"));
  CHECK_THAT(refusal({compile(jit("../a b", [] {}))}), Says("not a C identifier"));
  CHECK_THAT(refusal({for_target("sm_90a"), for_target("sm_80", describe<half_t>({4, 64}))}), Says("other arguments"));
  CHECK_THAT(refusal({test::trace_host([] { cute::printf("hello"); })}), Says("prints"));
  CHECK_THAT(refusal({compile(jit([](Float16) {}), half_t{1})}), Says("C has no f16"));
  CHECK(folder.names().empty());
  CHECK_THAT(error_of<CompilationError>([] { export_to_c("/dev/null/out", {for_target("sm_80")}); }),
             Says("cannot write"));
}

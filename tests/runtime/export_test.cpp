// Exporting compiled functions to C.
#include <cutejit/runtime/export.hpp>

#include "support/support.hpp"
#include "support/text.hpp"

#include <regex>
#include <set>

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

TEST_CASE("a name that C, C++ or their libraries have taken is refused") {
  const test::TemporaryFolder folder;
  const auto exported = [&](const std::string& name) {
    return error_of<ArgumentError>([&] { export_to_c(folder.path(), {compile(jit(name, [] {}))}); });
  };
  for (const char* name : {"int", "class", "restrict", "xor", "char8_t"}) CHECK_THAT(exported(name), Says("a keyword"));
  for (const char* name : {"exp", "select", "printf", "stdin", "gai"})
    CHECK_THAT(exported(name), Says("the C library has a symbol"));
  for (const char* name : {"main", "linux", "std", "stdint", "math", "int64_t", "size_t", "INT32_MAX", "NULL",
                           "cutejit_tensor", "CUTEJIT_F32", "offsetof"})
    CHECK_THAT(exported(name), Says(name, "something else"));
  CHECK_THAT(exported("_Bool"), Says("not a C identifier"));
  CHECK(folder.names().empty());

  for (const char* name : {"squared", "squared", "mean_error"}) CHECK_THAT(exported(name), Says("nothing was thrown"));
  CHECK_THAT(exported("squared_error"), Says("holds the export squared,"));
  CHECK_THAT(exported("mean"), Says("holds the export mean_error"));
  CHECK_NOTHROW(export_to_c(folder.path(), {compile(jit("tanh", [] {}), EnableTVMFFI)}));
}

TEST_CASE("every name in the C library's headers, and in ours, is refused or gives a valid header") {
  const test::TemporaryFolder folder;
  const auto in_folder = [&](const char* name) { return (folder.path() / name).string(); };
  const std::string gcc = test::system_compiler("gcc");
  std::string source;
  for (const char* header : {"assert", "ctype", "inttypes", "math", "setjmp", "stdarg", "stddef", "stdio", "stdlib",
                             "string", "time", "wchar"})
    source += fmt::format("#include <{}.h>\n", header);
  export_to_c(folder.path(), {for_target("sm_80")});
  test::write_file(in_folder("all.c"), source += "#include \"pad.h\"\n");

  // Of the macros, which are many and alike, it takes some of each kind.
  std::set<std::string> names{"SEEK_SET", "PRId64", "BUFSIZ", "INT8_C", "assert", "isnan", "GEMM", "matmul_t"};
  const std::string text = test::run_program({gcc, "-std=c11", "-E", "-P", in_folder("all.c")}).output;
  const std::regex word{R"(\b[A-Za-z]\w*)"};
  names.insert(std::sregex_token_iterator{text.begin(), text.end(), word}, {});
  names.erase("pad");
  int accepted = 0;
  for (const std::string& name : names) {
    const auto function = compile(jit(name, [](Int32) {}), {DryRun}, 0);
    if (!Says("nothing was thrown").match(error_of<ArgumentError>([&] { export_to_c(folder.path(), {function}); })))
      continue;
    source += fmt::format("#include \"{}.h\"\n", name);
    ++accepted;
  }
  CHECK(accepted > 10);
  CHECK(names.size() > 300);
  test::write_file(in_folder("all.c"), source);
  for (const auto& [language, standard] : {std::pair{"c", "-std=c11"}, {"c", "-std=gnu17"}, {"c++", "-std=c++20"}}) {
    const auto compiled = test::run_program({gcc, "-x", language, standard, "-Wall", "-Wextra", "-Werror",
                                             "-fsyntax-only", "-I" + folder.path().string(), in_folder("all.c")});
    INFO(compiled.output);
    CHECK(compiled.status == 0);
  }
}

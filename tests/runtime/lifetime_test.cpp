// What the runtime allocates and frees, and its limits.
#include <cutejit/runtime/compile_async.hpp>

#include "support/support.hpp"

#include <malloc.h>

using namespace cute;

namespace {

const auto add = jit("add", [](Tensor<int> x, int amount) { launch({}, [&] { x(0) += amount; }); });

void check_memory_is_flat(int cycles) {
  const auto x = zeros<int>({1});
  const auto cycle = [&](int count) {
    for (int i = 1; i <= count; ++i) compile(add, {NoCache}, x, i)(x, i);
    Device::current().synchronize();
    return std::pair{static_cast<std::int64_t>(mallinfo2().uordblks),
                     test::occurrences(test::read_file("/proc/self/maps"), "r-xp")};
  };
  const auto [heap, code] = cycle(30);
  const auto [later_heap, later_code] = cycle(cycles);
  CAPTURE(later_heap - heap);
  CHECK(later_heap - heap < 100'000);
  CHECK(later_code == code);
  CHECK(x.to_host()[0] == 30 * 31 / 2 + cycles * (cycles + 1) / 2);
}

}  // namespace

TEST_CASE("compiling and dropping leaves memory flat") { check_memory_is_flat(2000); }
TEST_CASE("compiling and dropping 10000 times leaves memory flat", "[.long]") { check_memory_is_flat(10'000); }

TEST_CASE("a runaway trace is refused at its line") {
  const auto runaway = [] {
    Var<int> sum = cast<int>(thread_idx().x);
    for (int i = 0; i < 1'000'000'000; ++i) sum = sum * sum + i;
  };
  const std::string line = test::line(-2);
  CHECK_THAT(test::trace_error(runaway, {MaxNodes{5000}}), Says(line, "5000", "MaxNodes"));
  CHECK_THAT(test::trace_error(runaway), Says(line, "1000000"));
}

TEST_CASE("compiles run side by side, and a future carries its error", "[threads]") {
  const auto x = zeros<int>({1});
  std::vector<decltype(compile_async(add, x, 0))> futures;
  for (int i = 0; i < 12; ++i) futures.push_back(compile_async(add, x, i % 6));
  for (int i = 0; i < 12; ++i) futures[i].get()(x, i % 6);
  CHECK(x.to_host()[0] == 30);
  auto failing = compile_async(add, {PtxasOptions{"--no-such"}}, x, 1);
  CHECK_THAT(error_of<CompilationError>([&] { std::ignore = failing.get().cubin(); }), Says("no-such"));
}

TEST_CASE("memory that cannot be had is a typed error") {
  CHECK_THAT(error_of<DriverError>([] { empty<float>({1LL << 44}); }), Says("memory"));
}

TEST_CASE("a call on a GPU allocates nothing") {
  test::need_gpu();
  CHECK(test::run_program({test::program("allocations")}).output == "0 allocations\n");
}

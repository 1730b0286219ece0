// Timing work with `benchmark`, and choosing among candidates with `autotune`.
#include <cutejit/runtime/measure.hpp>

#include "support/sample.hpp"

using namespace cute;

namespace {

const auto fill_by = jit("fill_by", [](int threads, Tensor<int> x) {
  launch({.grid = ceil_div(size(x), threads), .block = threads}, [&] {
    const Index i = block_idx().x * threads + thread_idx().x;
    if_(i < size(x), [&] { x(i) = 5; });
  });
});

}  // namespace

TEST_CASE("benchmark runs the work, and orders its figures") {
  const auto x = zeros<int>({64});
  const Timing timing = benchmark([&] { fill_by(32, x); }, {.seconds = 0.01, .cold_cache = GENERATE(false, true)});
  CHECK(timing.samples > 0);
  CHECK(timing.min_us <= timing.median_us);
  CHECK(timing.median_us <= timing.max_us);
  CHECK(x.to_host() == std::vector(64, 5));
}

TEST_CASE("autotune passes over what cannot run, and remembers the winner for each shape", "[threads]") {
  const test::Sample sample;
  const auto x = zeros<int>({64});
  const auto tune = [&](const Array<int>& array) {
    return test::stderr_of([&] { CHECK(autotune(fill_by, {2048, 64, 4096}, array) == 64); });
  };
  CHECK_THAT(tune(x), Says("fill_by"));
  const auto untouched = zeros<int>({64});
  CHECK(tune(untouched).empty());
  CHECK(untouched.to_host()[0] == 0);
  CHECK_THAT(tune(zeros<int>({640})), Says("fill_by"));
  CHECK_THAT(error_of<Error>([&] { autotune(fill_by, {2048}, x); }), Says("2048"));
}

TEST_CASE("autotune picks the fastest candidate, wherever it stands") {
  const auto wait = jit("wait", [](int microseconds, Tensor<int> x) {
    launch({}, [&] {
      const UInt64 end = global_timer() + microseconds * 1000;
      while_([&] { return global_timer() < end; }, [&] { x(0) += 1; });
    });
  });
  // The others take thousands of times as long, so no load on the machine can change the order of the medians.
  const std::vector<int> candidates =
      GENERATE(std::vector{1, 10000, 20000}, std::vector{20000, 1, 10000}, std::vector{10000, 20000, 1});
  const auto x = zeros<int>({1});
  test::stderr_of([&] { CHECK(autotune(wait, candidates, x) == 1); });
}

TEST_CASE("autotune runs on copies, which hold the same values and overlap alike") {
  const auto bump = jit("bump", [](int step, Tensor<int> x, Tensor<int> tail, Tensor<int> sevens, Stream stream) {
    launch({.stream = stream}, [&] {
      x(3) += step;
      require(tail(0) == x(3) && sevens(1) == 7, "the copies are not like the arrays.");
    });
  });
  const auto x = zeros<int>({8});
  const auto sevens = to_device(std::vector(4, 7));
  const UniqueStream stream;
  test::stderr_of([&] { autotune(bump, {1, 2}, x, x.view({5}, {1}, 3), sevens.view({2}, {2}, 1), stream); });
  CHECK(x.to_host() == std::vector(8, 0));
}

TEST_CASE("a described array fills the cache for a real one") {
  const test::Sample sample;
  precompile(fill_by, {}, 48, describe<int>({64}));
  std::string stages;
  const StageHook each{[&](const StageEvent& event) { stages += event.stage; }};
  const CompileHook for_gpu{[](const CompiledFunction& function) { CHECK(!function.cubin().empty()); }};
  const auto x = zeros<int>({640});
  fill_by(48, x);
  CHECK(x.to_host() == std::vector(640, 5));
  CHECK_THAT(stages, Says("cache hit") && !Says("assemble"));
  CHECK_THAT(error_of<ArgumentError>([&] { fill_by(48, describe<int>({64})); }), Says("only describes"));
}

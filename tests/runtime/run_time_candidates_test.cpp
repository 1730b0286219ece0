// Tuning a function whose first parameter is a run-time number.
#include <cutejit/runtime/measure.hpp>

#include "support/sample.hpp"

using namespace cute;

TEST_CASE("autotune does not take the winner of one list of run-time numbers for that of another") {
  const test::Sample sample;
  const auto count = jit("count_threads", [](Int32 threads, Tensor<int> x) {
    launch({.block = threads}, [&] { if_(thread_idx().x == 0, [&] { x(0) = threads; }); });
  });
  const auto x = zeros<int>({1});
  // No block has 4096 threads, so the other candidate wins, wherever it stands.
  const auto winner_of = [&](const std::vector<Int32>& candidates) {
    test::output_of([&] { count(autotune(count, candidates, x), x); }, 2);
    return x.to_host().front();
  };
  CHECK(winner_of({32, 4096}) == 32);
  CHECK(winner_of({4096, 64}) == 64);
}

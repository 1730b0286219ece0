// Run-time loops, variables and working together. Each thread sums its share, each block combines its threads' sums,
// and one atomic addition for each block gives the total.
#include <cutejit/cute.hpp>

#include <iostream>
#include <numeric>

using namespace cutejit;

constexpr int threads = 256;

const auto sum = jit("sum", [](Tensor<int> x, Tensor<std::int64_t> total) {
  launch({.grid = 4 * sm_count(), .block = threads}, [&] {
    Var<std::int64_t> mine = 0;  // Unlike a value, a Var carries across a run-time loop.
    for (auto i : range(block_idx().x * threads + thread_idx().x, size(x), grid_dim().x * threads)) mine += x(i);

    const Int64 ours = block_reduce(mine, Plus{});
    if_(thread_idx().x == 0, [&] { atomic_add(total(0), ours); });
  });
});

int main() {
  constexpr std::int64_t count = 1'000'003;
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 1);
  const auto total = zeros<std::int64_t>({1});
  sum(to_device(numbers), total);

  const bool right = total.to_host()[0] == count * (count + 1) / 2;
  std::cout << (right ? "right\n" : "wrong\n");
  return right ? 0 : 1;
}

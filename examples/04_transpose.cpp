// Tiles, shared memory and predicates. A block reads a tile along its rows and writes it along its columns, so both
// sides of global memory are coalesced. A swizzle keeps the columns of the shared tile out of each other's banks.
#include <cutejit/cute.hpp>

#include <iostream>
#include <numeric>

using namespace cutejit;

constexpr int side = 32;

const auto transpose = jit("transpose", [](Tensor<float> in, Tensor<float> out) {
  launch({.grid = {ceil_div(size<0>(in), side), ceil_div(size<1>(in), side)}, .block = 256}, [&] {
    const auto shared =
        make_smem_tensor<float>(composition(Swizzle{5, 0, 5}, make_layout({side, side}, LayoutRight{})));
    const auto tile = [](const auto& whole) { return local_tile(whole, {side, side}, {block_idx().x, block_idx().y}); };

    // An identity tensor, cut up in the same way as the data, tells which elements lie inside the matrix.
    const auto copy_tile = [&](const Layout& threads, const Tensor<float>& from, const Tensor<float>& to) {
      const auto mine = [&](const auto& x) { return local_partition(x, threads, thread_idx().x); };
      copy_if(elem_less(mine(tile(make_identity_tensor(in.shape()))), in.shape()), mine(from), mine(to));
    };

    copy_tile(make_layout({8, side}, LayoutRight{}), tile(in), shared);
    sync_threads();
    copy_tile(make_layout({side, 8}, LayoutLeft{}), shared, tile(select(out, {1, 0})));
  });
});

int main() {
  constexpr int rows = 70;
  constexpr int columns = 45;
  std::vector<float> numbers(std::size_t{rows} * columns);
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto out = empty<float>({columns, rows});
  transpose(to_device(numbers, {rows, columns}), out);

  const bool right = out.view({rows, columns}, {1, rows}).to_host() == numbers;
  std::cout << (right ? "right\n" : "wrong\n");
  return right ? 0 : 1;
}

// Tiled copies and a tiled MMA: C = A * B^T on the ordinary cores. Two layouts of threads share out the same tiles, one
// for loading them and one for multiplying them.
#include "gemm_problem.hpp"

#include <iostream>

using namespace cutejit;
using bf16 = bfloat16_t;

constexpr int tile = 64;
constexpr int tile_k = 16;

const auto simt_gemm = jit("simt_gemm", [](Tensor<bf16> a, Tensor<bf16> b, Tensor<bf16> c) {
  const TiledCopy load =
      make_tiled_copy(make_copy_atom<bf16>(UniversalCopy{}), make_layout({16, tile_k}, LayoutRight{}));
  const TiledMma mma = make_tiled_mma(make_fma_atom<bf16, bf16, float>(), make_layout({16, 16}, LayoutRight{}));

  launch({.grid = {ceil_div(size<0>(c), tile), ceil_div(size<1>(c), tile)}, .block = size(mma)}, [&] {
    const Dim3 block = block_idx();
    const ThrCopy loader = load.get_slice(thread_idx().x);
    const ThrMma mine = mma.get_slice(thread_idx().x);
    const Layout padded{{tile, tile_k}, {1, tile + 2}};
    const auto shared_a = make_smem_tensor<bf16>(padded);
    const auto shared_b = make_smem_tensor<bf16>(padded);
    const auto accumulators = partition_fragment_C(mma, {tile, tile});

    const auto load_tile = [&](const Tensor<bf16>& from, const Coord& which, const Tensor<bf16>& to) {
      const auto part = [&](const auto& x) { return loader.partition_S(local_tile(x, {tile, tile_k}, which)); };
      clear(loader.partition_D(to));  // What lies outside the matrix must add nothing.
      copy_if(load, elem_less(part(make_identity_tensor(from.shape())), from.shape()), part(from),
              loader.partition_D(to));
    };

    for (auto k : range(ceil_div(size<1>(a), tile_k))) {
      load_tile(a, {block.x, k}, shared_a);
      load_tile(b, {block.y, k}, shared_b);
      sync_threads();
      gemm(mma, accumulators, mine.partition_A(shared_a), mine.partition_B(shared_b));
      sync_threads();
    }

    const auto part = [&](const auto& x) { return mine.partition_C(local_tile(x, {tile, tile}, {block.x, block.y})); };
    const auto rounded = make_fragment_like<bf16>(accumulators);
    rounded = cast<bf16>(accumulators);
    copy_if(elem_less(part(make_identity_tensor(c.shape())), c.shape()), rounded, part(c));
  });
});

int main() {
  const GemmProblem problem{150, 100, 70};
  simt_gemm(problem.a.device, problem.b.device, problem.c.device);
  const bool right = problem.check().wrong == 0;
  std::cout << (right ? "right\n" : "wrong\n");
  return right ? 0 : 1;
}

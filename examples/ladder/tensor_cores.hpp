// Step 2: tensor cores, from sm_80 on. The loop is that of simt.hpp, with wider atoms: a warp multiplies with mma.sync,
// and a thread loads 16 bytes at once. K is a multiple of 8.
#pragma once

#include "common.hpp"

namespace ladder {

inline const auto tensor_core_gemm = jit("tensor_core_gemm", [](Tensor<bf16> a, Tensor<bf16> b, Tensor<bf16> c) {
  constexpr int tile = 128;
  constexpr int tile_k = 64;
  require_product(a, b, c);
  require(size<1>(a) % vector == 0, "K is {}, which is not a multiple of 8.", size<1>(a));
  const TiledCopy load = make_tiled_copy(make_copy_atom<bf16>(UniversalCopy{128}), make_layout({32, 8}, LayoutRight{}),
                                         make_layout({1, vector}));
  const TiledMma mma = make_tiled_mma(make_mma_atom<bf16>(), make_layout({2, 4}));  // 2 by 4 warps.

  const Dim3 grid{ceil_div(size<0>(c), tile), ceil_div(size<1>(c), tile)};
  // With two blocks on an SM, one multiplies while the other waits for its loads.
  launch({.grid = grid, .block = size(mma), .min_blocks = 2}, [&] {
    const Dim3 block = block_idx();
    const ThrCopy loader = load.get_slice(thread_idx().x);
    const ThrMma mine = mma.get_slice(thread_idx().x);
    const Layout padded{{tile, tile_k}, {tile_k + vector, 1}};  // Eight rows start in different banks.
    const auto shared_a = make_smem_tensor<bf16>(padded);
    const auto shared_b = make_smem_tensor<bf16>(padded);
    const auto sums = partition_fragment_C(mma, {tile, tile});

    const auto load_tile = [&](const Tensor<bf16>& from, const Coord& which, const Tensor<bf16>& to) {
      const auto part = [&](const auto& x) { return loader.partition_S(local_tile(x, {tile, tile_k}, which)); };
      const auto inside = elem_less(part(make_identity_tensor(from.shape()))(0, _, _), from.shape());  // Each vector.
      const auto held = make_fragment_like<bf16>(part(from));
      copy_if(load, inside, part(from), held);
      copy(held, loader.partition_D(to));
    };

    for (auto k : range(ceil_div(size<1>(a), tile_k)).unroll(1)) {
      load_tile(a, {block.x, k}, shared_a);
      load_tile(b, {block.y, k}, shared_b);
      sync_threads();
      gemm(mma, sums, mine.partition_A(shared_a), mine.partition_B(shared_b));
      sync_threads();
    }
    store_tile(mine, sums, c, tile);
  });
});

}  // namespace ladder

// Step 1: tiles, on the ordinary cores. Two layouts of threads share out the same tiles, one for loading them and one
// for multiplying them. The matrices are f32 or bf16, of any size.
#pragma once

#include "common.hpp"

namespace ladder {

template <class T>
const auto simt_gemm = jit("simt_gemm", [](Tensor<T> a, Tensor<T> b, Tensor<T> c) {
  constexpr int tile = 64;
  constexpr int tile_k = 16;
  require_product(a, b, c);
  const Layout threads = make_layout({16, 16}, LayoutRight{});
  const TiledCopy load = make_tiled_copy(make_copy_atom<T>(UniversalCopy{}), threads);
  const TiledMma mma = make_tiled_mma(make_fma_atom<T, T, float>(), threads);

  launch({.grid = {ceil_div(size<0>(c), tile), ceil_div(size<1>(c), tile)}, .block = size(mma)}, [&] {
    const Dim3 block = block_idx();
    const ThrCopy loader = load.get_slice(thread_idx().x);
    const ThrMma mine = mma.get_slice(thread_idx().x);
    const Layout padded{{tile, tile_k}, {1, tile + 2}};
    const auto shared_a = make_smem_tensor<T>(padded);
    const auto shared_b = make_smem_tensor<T>(padded);
    const auto sums = partition_fragment_C(mma, {tile, tile});

    const auto load_tile = [&](const Tensor<T>& from, const Coord& which, const Tensor<T>& to) {
      const auto part = [&](const auto& x) { return loader.partition_S(local_tile(x, {tile, tile_k}, which)); };
      const auto inside = elem_less(part(make_identity_tensor(from.shape())), from.shape());
      const auto held = make_fragment_like<T>(part(from));  // Zeros, so what lies outside the matrix adds nothing.
      copy_if(load, inside, part(from), held);
      copy(held, loader.partition_D(to));
    };

    for (auto k : range(ceil_div(size<1>(a), tile_k))) {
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

// Step 3: a pipeline, from sm_80 on. cp.async fills a ring of swizzled stages ahead of their use, ldmatrix takes them
// to registers, and mma.sync multiplies. K is a multiple of 8.
#pragma once

#include "common.hpp"

namespace ladder {

inline const auto ampere_gemm = jit("ampere_gemm", [](Tensor<bf16> a, Tensor<bf16> b, Tensor<bf16> c) {
  constexpr int tile = 128;
  constexpr int tile_k = 64;
  constexpr int stages = 3;
  require_product(a, b, c);
  require(size<1>(a) % vector == 0, "K is {}, which is not a multiple of 8.", size<1>(a));
  const TiledCopy load = make_tiled_copy(make_copy_atom<bf16>(CpAsync{.zero_fill = true}),
                                         make_layout({32, 8}, LayoutRight{}), make_layout({1, vector}));
  // 2 by 4 warps. Each covers 16 columns at a time, so that one ldmatrix serves two instructions.
  const TiledMma mma = make_tiled_mma(make_mma_atom<bf16>(), make_layout({2, 4}), {32, 64, 16});
  const TiledCopy fetch_a = make_tiled_copy_A(make_copy_atom<bf16>(LdMatrix{}), mma);
  const TiledCopy fetch_b = make_tiled_copy_B(make_copy_atom<bf16>(LdMatrix{}), mma);
  const Index k_tiles = ceil_div(size<1>(a), tile_k);

  launch({.grid = {ceil_div(size<0>(c), tile), ceil_div(size<1>(c), tile)}, .block = size(mma)}, [&] {
    const Dim3 block = block_idx();
    const Index thread = thread_idx().x;
    const ComposedLayout ring = tile_to_shape(smem_layout_atom<bf16>(Major::K), {tile, tile_k, stages});
    const auto shared_a = make_smem_tensor<bf16>(ring);
    const auto shared_b = make_smem_tensor<bf16>(ring);
    CpAsyncPipeline pipeline{stages};

    // One predicate for each 16 bytes. Where it is false, past the last tile too, the copy writes zeros.
    const auto load_tile = [&](const Tensor<bf16>& from, const Coord& which, const Tensor<bf16>& to) {
      const ThrCopy loader = load.get_slice(thread);
      const auto part = [&](const auto& x) { return loader.partition_S(local_tile(x, {tile, tile_k}, which)); };
      const auto inside = elem_less(part(make_identity_tensor(from.shape()))(0, _, _), from.shape());
      copy_if(load, inside, part(from), loader.partition_D(to));
    };
    const auto produce = [&](const Index& k) {
      const Index stage = pipeline.producer_acquire();
      load_tile(a, {block.x, k}, shared_a(_, _, stage));
      load_tile(b, {block.y, k}, shared_b(_, _, stage));
      pipeline.producer_commit();
    };
    const auto fetch = [&](const TiledCopy& how, const Tensor<bf16>& from, const Tensor<bf16>& fragment) {
      const ThrCopy fetcher = how.get_slice(thread);
      copy(how, fetcher.partition_S(from), fetcher.retile(fragment));
    };

    const ThrMma mine = mma.get_slice(thread);
    const auto held_a = mine.partition_fragment_A(shared_a(_, _, 0));
    const auto held_b = mine.partition_fragment_B(shared_b(_, _, 0));
    const auto sums = partition_fragment_C(mma, {tile, tile});
    for (int k = 0; k < stages - 1; ++k) produce(k);
    for (auto k : range(k_tiles).unroll(1)) {
      const Index stage = pipeline.consumer_wait();
      produce(k + (stages - 1));
      fetch(fetch_a, shared_a(_, _, stage), held_a);
      fetch(fetch_b, shared_b(_, _, stage), held_b);
      gemm(mma, sums, held_a, held_b);
    }
    store_tile(mine, sums, c, tile);
  });
});

}  // namespace ladder

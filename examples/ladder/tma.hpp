// Step 4: Hopper's instructions, on sm_90a. One thread has TMA load whole tiles, and each of two warpgroups multiplies
// 64 rows with wgmma, straight from shared memory. TMA fills and clips at ragged edges, so there are no predicates.
// There is one stage: a block loads or multiplies, and only another block on the same SM can fill the gaps.
#pragma once

#include <cutejit/blocks/accumulator_store.hpp>

#include "common.hpp"

namespace ladder {

inline const auto tma_gemm = jit("tma_gemm", [](Tensor<bf16> a, Tensor<bf16> b, Tensor<bf16> c) {
  constexpr int tile = 128;
  constexpr int tile_k = 128;
  constexpr int warpgroups = tile / wgmma_rows;
  constexpr int tile_bytes = tile * tile_k * sizeof(bf16);
  require_product(a, b, c);
  const ComposedLayout swizzled = swizzled_layout<bf16>(Major::K, {tile, tile_k});
  const TmaCopy<bf16> load_a = make_tma_copy(a, swizzled);
  const TmaCopy<bf16> load_b = make_tma_copy(b, swizzled);
  const TiledMma mma = make_tiled_mma(make_wgmma_atom<bf16>(tile), make_layout({warpgroups, 1}));
  const AccumulatorStore<bf16> store_c{c, {.width = tile, .buffers = 2, .alignment = OutputAlignment::Starts}};

  launch({.grid = {ceil_div(size<0>(c), tile), ceil_div(size<1>(c), tile)}, .block = size(mma)}, [&] {
    const Dim3 block = block_idx();
    const auto shared_a = make_smem_tensor<bf16>(swizzled);
    const auto shared_b = make_smem_tensor<bf16>(swizzled);
    const auto shared_c = store_c.allocate(warpgroups * warps_per_warpgroup);
    const Mbarrier landed{make_smem_tensor<std::uint64_t>(make_layout(1)).data()};
    if_(thread_idx().x == 0, [&] {
      landed.init(1);
      mbarrier_init_fence();
    });
    sync_threads();

    const ThrMma mine = mma.get_slice(thread_idx().x);
    const auto sums = partition_fragment_C(mma, {tile, tile});
    for (auto k : range(ceil_div(size<1>(a), tile_k)).unroll(1)) {
      if_(thread_idx().x == 0, [&] {
        landed.arrive_and_expect_tx(2 * tile_bytes);
        copy(load_a.with(landed), local_tile(load_a.coordinates(), {tile, tile_k}, {block.x, k}), shared_a);
        copy(load_b.with(landed), local_tile(load_b.coordinates(), {tile, tile_k}, {block.y, k}), shared_b);
      });
      landed.wait(k % 2);
      wgmma_fence();
      gemm(mma, sums, mine.partition_A(shared_a), mine.partition_B(shared_b));
      wgmma_commit();
      wgmma_wait(0);
      sync_threads();  // Both warpgroups are done with the tiles, so the next may land.
    }

    store_c.store([&](int i) { return cast<bf16>(sums(i)); }, shared_c(_, _, warp_idx()),
                  {{block.x * tile + warp_idx() * rows_per_warp, block.y * tile}});
    store_c.drain();
  });
});

}  // namespace ladder

// Step 5: warp specialisation, on sm_90a. One producer thread keeps a ring of stages full by TMA, while two consumer
// warpgroups multiply. They meet only at the barriers of each stage, so the loads run ahead of the products.
#pragma once

#include <cutejit/blocks/accumulator_store.hpp>
#include <cutejit/blocks/warp_roles.hpp>

#include "common.hpp"

namespace ladder {

inline const auto specialised_gemm = jit("specialised_gemm", [](Tensor<bf16> a, Tensor<bf16> b, Tensor<bf16> c) {
  constexpr int tile_m = 128;
  constexpr int tile_n = 256;
  constexpr int tile_k = 64;
  constexpr int stages = 4;
  require_product(a, b, c);
  const auto swizzled = [](const Shape& shape) { return swizzled_layout<bf16>(Major::K, shape); };
  const TmaCopy<bf16> load_a = make_tma_copy(a, swizzled({tile_m, tile_k}));
  const TmaCopy<bf16> load_b = make_tma_copy(b, swizzled({tile_n, tile_k}));
  const TiledMma mma = make_tiled_mma(make_wgmma_atom<bf16>(tile_n));  // Of one consumer.
  const AccumulatorStore<bf16> store_c{c, {.width = tile_n, .buffers = 2, .alignment = OutputAlignment::Starts}};
  const Index k_tiles = max(ceil_div(size<1>(a), tile_k), 1);  // TMA refuses K = 0. Now the compiler knows it too.
  const WarpRoles roles{tile_m / wgmma_rows};

  const Dim3 grid{ceil_div(size<0>(c), tile_m), ceil_div(size<1>(c), tile_n)};
  launch({.grid = grid, .block = roles.threads(), .min_blocks = 1}, [&] {
    const Dim3 block = block_idx();
    const auto shared_a = make_smem_tensor<bf16>(swizzled({tile_m, tile_k, stages}));
    const auto shared_b = make_smem_tensor<bf16>(swizzled({tile_n, tile_k, stages}));
    const auto shared_c = store_c.allocate(roles.consumer_warps());
    TmaLoadPipeline pipeline{{.consumer_threads = roles.consumer_threads()}, shared_a, shared_b};

    const auto produce = [&] {
      const auto tiles_a = local_tile(load_a.coordinates(), {tile_m, tile_k}, {block.x, _});
      const auto tiles_b = local_tile(load_b.coordinates(), {tile_n, tile_k}, {block.y, _});
      for (auto k : range(k_tiles).unroll(1)) {
        const auto [stage, barrier] = pipeline.producer_acquire();
        copy(load_a.with(barrier), tiles_a(_, _, k), shared_a(_, _, stage));
        copy(load_b.with(barrier), tiles_b(_, _, k), shared_b(_, _, stage));
      }
    };

    const auto consume = [&](const Consumer& consumer) {
      const ThrMma mine = mma.get_slice(consumer.thread);
      const auto my_a = mine.partition_A(local_tile(shared_a, {wgmma_rows, tile_k}, {consumer.number, 0}));
      const auto my_b = mine.partition_B(shared_b);
      const auto sums = partition_fragment_C(mma, {wgmma_rows, tile_n});
      for (auto k : range(k_tiles).unroll(1)) {
        const Index stage = pipeline.consumer_wait();
        wgmma_fence();
        gemm(mma, sums, my_a(_, _, _, stage), my_b(_, _, _, stage));
        wgmma_commit();
        wgmma_wait(1);  // This step stays in flight, and the one before is done with its stage.
        if_(k > 0, [&] { pipeline.consumer_release(); });
      }
      wgmma_wait(0);
      store_c.store([&](int i) { return cast<bf16>(sums(i)); }, shared_c(_, _, consumer.warp),
                    {{block.x * tile_m + consumer.warp * rows_per_warp, block.y * tile_n}});
      store_c.drain();
    };

    roles.run(produce, consume);
  });
});

}  // namespace ladder

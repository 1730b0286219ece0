// The GEMM for any GPU and any strides: a ring of stages that all threads fill, and mma.sync.
#pragma once

#include "kernels/gemm_kernels.hpp"

namespace cutejit::detail::ready {

template <class T, class C>
void portable_gemm(const GemmOperands<T, C>& operands, bool aligned) {
  constexpr int tile_m = 128;
  constexpr int tile_k = 64 / sizeof(T);
  constexpr int stages = 4;
  constexpr int threads = 256;
  const int tile_n = 128 / static_cast<int>(operands.b.size());
  // 2 by 4 warps. Each covers 16 columns at a time, so that one ldmatrix serves two instructions.
  const TiledMma mma = make_tiled_mma(make_mma_atom<T>(), make_layout({2, 4}), {32, 64, _});
  const Shape tiles = count_tiles(operands.c.shape(), {tile_m, tile_n, 1});

  launch_early({.grid = size(tiles), .block = threads}, [&] {
    const Coord block = idx2crd(block_idx().x, tiles);
    const auto ring_for = [&](const Tensor<T>& x, int rows) {
      return make_smem_tensor<T>(swizzled<T>(major_of(x), {rows, tile_k, stages}));
    };
    const auto shared_a = ring_for(operands.a, tile_m);
    std::vector<Tensor<T>> shared_b;
    std::vector<Tensor<float>> sums;
    for (const Tensor<T>& b : operands.b) {
      shared_b.push_back(ring_for(b, tile_n));
      sums.push_back(partition_fragment_C(mma, {tile_m, tile_n}));
    }

    CpAsyncPipeline pipeline{stages};
    const auto produce = [&](const Index& k) {
      const Index stage = pipeline.producer_acquire();
      const auto load = [&](const Tensor<T>& from, const Tuple& row, const Tensor<T>& to) {
        load_tile(from(_, _, block[2]), {row, k}, to(_, _, stage), major_of(from), aligned, threads);
      };
      load(operands.a, block[0], shared_a);
      for (std::size_t i = 0; i < sums.size(); ++i) load(operands.b[i], block[1], shared_b[i]);
      pipeline.producer_commit();
    };
    await_inputs();
    for (auto k : range(stages - 1).unroll(1)) produce(k);
    for (auto k : range(ceil_div(size<1>(operands.a), tile_k)).unroll(1)) {
      const Index stage = pipeline.consumer_wait();
      produce(k + (stages - 1));
      const auto a = fetch(mma, MmaOperand::A, shared_a(_, _, stage), major_of(operands.a));
      for (std::size_t i = 0; i < sums.size(); ++i)
        gemm(mma, sums[i], a, fetch(mma, MmaOperand::B, shared_b[i](_, _, stage), major_of(operands.b[i])));
    }
    cp_async_wait(0);

    const auto places = mma.get_slice(thread_idx().x)
                            .partition_C(local_tile(make_identity_tensor(operands.c.shape())(_, _, block[2]),
                                                    {tile_m, tile_n}, {block[0], block[1]}));
    for (int i = 0; i < size(places); ++i)
      operands.store_if_inside(operands.result(sums.front()(i), sums.back()(i), places(i)), places(i));
  });
}

}  // namespace cutejit::detail::ready

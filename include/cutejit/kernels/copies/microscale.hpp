// The kernel that rounds a matrix to MXFP8 or NVFP4.
#pragma once

#include <cutejit/blocks/early_launch.hpp>
#include <cutejit/kernels/copies/row_runs.hpp>
#include <cutejit/kernels/microscaled_gemm.hpp>

namespace cutejit::kernels {

/// Launches the kernel of `quantize`, whose arguments have been checked. Each block of threads fills one block of
/// scales, even where that reaches past the matrix.
template <Microscaling F, Quantizable T>
void launch_microscale(const Tensor<T>& x, const MicroscaledTensors<F>& to) {
  using Scale = F::Scale;
  constexpr int threads = 512;
  constexpr int run = 8;  // The neighbours in a row that one thread takes.
  constexpr int sharers = usual_scale_run<Scale> / run;
  constexpr int lanes = sharers * scale_block_columns;
  constexpr int own_rows = scale_block_rows * lanes / threads;
  const Shape tiles{size<1>(to.scales), size<0>(to.scales)};
  launch_early({.grid = size(tiles), .block = threads, .min_blocks = 1}, [&] {
    const Coord tile = idx2crd(block_idx().x, tiles);
    const Index lane = thread_idx().x % lanes;
    const RowRuns own{tile[1].index() * scale_block_rows + thread_idx().x / lanes, threads / lanes,
                      tile[0].index() * lanes + lane};
    await_inputs();

    const auto given = make_fragment<T>({run, own_rows});
    own.load(x, given);
    const TensorValue<float> values = cast<float>(given);
    // A maximum passes over NaN, and an e2m1 cannot hold one. This sum is 0 unless some value is not finite.
    const TensorValue<float> poison = warp_reduce(reduce(values * 0.0F, Plus{}, 0), Plus{}, sharers);
    const TensorValue<float> largest = warp_reduce(reduce(abs(values), Maximum{}, 0), Maximum{}, sharers);
    const TensorValue<Scale> scale = cast<Scale>(largest / F::largest / to.tensor_scale + poison);
    const TensorValue<float> inverse = where(cast<float>(scale) == 0, 0.0F, 1 / cast<float>(scale));
    const auto results = make_fragment<typename F::Stored>({run / numbers_per_stored<F>, own_rows});
    recast<typename F::Number>(results) = values * (1 / to.tensor_scale) * inverse;
    own.store(results, to.numbers);

    const auto block =
        make_tensor(to.scales(tile[1], tile[0], _).data(), scale_layout(scale_block_rows, scale_block_columns));
    if_(lane % sharers == 0, [&] {
      for (int i = 0; i < own_rows; ++i) block(own.row(i) % scale_block_rows, lane / sharers) = scale[i];
    });
  });
}

}  // namespace cutejit::kernels

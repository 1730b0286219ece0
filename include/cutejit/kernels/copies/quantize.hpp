// The kernel that rounds a matrix to 8-bit floats, with a scale for each block.
#pragma once

#include <cutejit/blocks/early_launch.hpp>
#include <cutejit/kernels/block_scaled_gemm.hpp>
#include <cutejit/kernels/copies/row_runs.hpp>

namespace cutejit::kernels {

/// Launches the kernel of `quantize_blocks`, whose arguments have been checked. A block has `block_rows` rows: 1 or
/// 128.
template <Quantizable T>
void launch_quantize(const Tensor<T>& x, const Tensor<float_e4m3_t>& rounded, const Tensor<float>& scales,
                     int block_rows) {
  constexpr int threads = 256;
  constexpr int run = 8;  // The neighbours in a row that one thread takes.
  constexpr int lanes = scale_block / run;
  constexpr int rows_at_once = threads / lanes;
  constexpr float largest_e4m3 = 448;
  // With a scale for each row, a thread still takes a few rows, so that several of its loads are in flight.
  const int own_rows = block_rows == 1 ? 4 : block_rows / rows_at_once;
  const Shape tiles{ceil_div(size<1>(x), scale_block), ceil_div(size<0>(x), own_rows * rows_at_once)};
  launch_early({.grid = size(tiles), .block = threads, .min_blocks = 2}, [&] {
    const Coord tile = idx2crd(block_idx().x, tiles);
    const RowRuns own{tile[1].index() * own_rows * rows_at_once + thread_idx().x / lanes, rows_at_once,
                      tile[0].index() * lanes + thread_idx().x % lanes};
    await_inputs();

    const auto given = make_fragment<T>({run, own_rows});
    own.load(x, given);
    const TensorValue<float> values = cast<float>(given);
    const TensorValue<float> largest = block_rows == 1
                                           ? warp_reduce(reduce(abs(values), Maximum{}, 0), Maximum{}, lanes)
                                           : block_reduce(reduce(abs(values), Maximum{}, Coord{0, 0}), Maximum{});
    const TensorValue<float> scale = max(largest / largest_e4m3, std::numeric_limits<float>::min());
    const TensorValue<float> inverse = 1 / scale;
    const auto results = make_fragment<float_e4m3_t>({run, own_rows});
    results = cast<float_e4m3_t>(values * inverse);
    own.store(results, rounded);

    const int sharers = block_rows == 1 ? lanes : threads;
    for (int i = 0; i < size(scale.shape()); ++i) {
      if_(thread_idx().x % sharers == 0 && own.row(i) < size<0>(x),
          [&] { scales(own.row(i) / block_rows, tile[0]) = scale[i]; });
    }
  });
}

}  // namespace cutejit::kernels

// The whole of `gemm`, `gated_gemm` and `block_scaled_gemm`, once their arguments have been checked: start reading
// here.
#pragma once

#include <cutejit/kernels/gemm/direct.hpp>
#include <cutejit/kernels/gemm/hopper.hpp>
#include <cutejit/kernels/gemm/padding.hpp>
#include <cutejit/kernels/gemm/parts.hpp>
#include <cutejit/kernels/gemm/portable_loop.hpp>
#include <cutejit/kernels/gemm/stepwise_loop.hpp>
#include <cutejit/kernels/gemm/tcgen05_loop.hpp>
#include <cutejit/kernels/gemm/wgmma_loop.hpp>

namespace cutejit::kernels {

/// The types that wgmma and tcgen05 multiply.
template <class T>
concept WgmmaInput = GemmInput<T> && !std::floating_point<T>;

/// The tiling of the Hopper kernel, whose steps have `depth` elements. Its tiles do not move back at the edges.
inline GemmTiling hopper_tiling(const GemmConfig& config, int depth, int products = 1) {
  return {.rows = config.tile_m,
          .columns = config.tile_n / products,
          .depth = depth,
          .order = {.cluster = {config.cluster_m, config.cluster_n}, .group = config.group},
          .cluster_split = config.split_k,
          .split_waves = config.split_waves};
}

/// The tiling of the kernel that `config` names.
template <GemmInput T>
GemmTiling tiling_for(const GemmInputs<T>& inputs, const GemmConfig& config) {
  const auto products = static_cast<int>(inputs.b.size());
  if (config.direct) {
    const DirectTile tile{config};
    return {.rows = tile.rows,
            .columns = tile.columns,
            .depth = tile.depth,
            .order = {.group = 16, .blocks_per_sm = tile.blocks_per_sm},
            .split_waves = config.split_waves};
  }
  if (!config.tma) {
    const PortableTile tile{config, sizeof(T), products};
    return {.rows = tile.rows,
            .columns = tile.columns / products,
            .depth = tile.depth,
            .order = {.group = 16, .blocks_per_sm = tile.blocks_per_sm},
            .split_waves = config.split_waves};
  }
  GemmTiling tiling = hopper_tiling(config, config.tile_k_bytes / static_cast<int>(sizeof(T)), products);
  // Only an AccumulatorStore can leave out what a tile shares with the one before.
  if (HopperBudget{config, plain_loop_needs(config)}.store_buffers == 0) return tiling;
  tiling.row_unit = HopperBudget::row_unit;
  tiling.column_unit = inputs.scales ? 0 : HopperBudget::column_unit;
  return tiling;
}

/// The inputs with padded copies in place of those that `config` names.
template <GemmInput T>
GemmInputs<T> padded_inputs(const GemmInputs<T>& inputs, const GemmConfig& config) {
  GemmInputs<T> result{config.pad_a ? padded(inputs.a, major_of(inputs.a)) : inputs.a, {}, inputs.table, inputs.scales};
  for (const Tensor<T>& b : inputs.b) result.b.push_back(config.pad_b ? padded(b, major_of(inputs.b.front())) : b);
  return result;
}

/// Launches the kernel and the main loop that `config` names.
template <GemmSchedule Schedule, GemmInput T, GemmOutput C>
void launch_tiles(const Schedule& schedule, const GemmInputs<T>& inputs, const GemmResult<C>& result,
                  const GemmConfig& config) {
  if (!config.tma) return launch_portable_gemm(schedule, PortableLoop<T>{inputs, config}, result);
  if constexpr (WgmmaInput<T>) {
    if (config.tcgen05) return launch_blackwell_gemm(schedule, Tcgen05Loop<T>{inputs, config}, result, config);
  }
  if constexpr (std::same_as<T, float_e4m3_t>) {
    if (inputs.scales || !config.fast_accumulation)
      return launch_hopper_gemm(schedule, StepwiseLoop{inputs, config}, result, config);
  }
  if constexpr (WgmmaInput<T>) {
    launch_hopper_gemm(schedule, WgmmaLoop<T>{inputs, config}, result, config);
  } else {
    throw ArgumentError("wgmma and tcgen05 do not multiply float or double, so their configs cannot have `tma`.");
  }
}

/// C = epilogue(A * B^T), where C is not empty.
template <GemmInput T, GemmOutput C>
void dense_gemm(const GemmInputs<T>& given, const GemmResult<C>& result, const GemmConfig& config) {
  const GemmInputs<T> readable = padded_inputs(given, config);
  const bool swaps = (config.tma || config.direct) && config.swap_ab;
  const GemmInputs<T> inputs = swaps ? GemmInputs<T>{readable.b.front(), {readable.a}} : readable;
  with_dense_schedule(swaps ? result.transposed() : result, size<1>(given.a), tiling_for(inputs, config),
                      [&](const DenseSchedule& schedule, const GemmResult<C>& to) {
                        if (config.direct) return launch_direct_gemm(schedule, inputs, to, DirectTile{config});
                        launch_tiles(schedule, inputs, to, config);
                      });
}

}  // namespace cutejit::kernels

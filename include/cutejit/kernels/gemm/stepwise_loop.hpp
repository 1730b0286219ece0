// The main loop for 8-bit floats on Hopper. The tensor cores keep too few bits of a long sum of those, so each step's
// sum is added on the ordinary cores. That is also where the scales of a block-scaled GEMM come in.
#pragma once

#include <cutejit/kernels/gemm/hopper_loads.hpp>

namespace cutejit::kernels {

/// The scales of a warp's rows. A load takes longer than a step, so they are loaded four steps ahead: the four lanes
/// that share a row each take one step.
class ScaleQueue {
 public:
  /// Starts loading the scales of `strips` strips of 16 rows, 64 apart, from `first_row` on. It keeps references to
  /// `scales` and `work`.
  ScaleQueue(const BlockScales& scales, const GemmWork& work, const Index& first_row, int strips)
      : scales_(scales),
        work_(work),
        row_(first_row + first_row_of_lane()),
        next_of_a_(make_fragment<float>({2, strips})),
        present_(make_fragment<float>({2, strips})) {
    load(0);
  }

  /// Takes up the next four steps' scales when they are due, and loads more. Call it at the start of each step.
  void advance(const Index& step) {
    if_(step % lanes_per_row == 0, [&] {
      present_ = next_of_a_ * next_of_b_.get();
      load(step + lanes_per_row);
    });
  }

  /// What the sums of a strip's two rows are multiplied by in `step`, as (2,1).
  [[nodiscard]] TensorValue<float> factors(const Index& step, int strip) const {
    const auto both = make_fragment<float>({2, 1});
    for (int i = 0; i < 2; ++i) both(i) = shuffle(present_(i, strip), step % lanes_per_row, {.width = lanes_per_row});
    return both;
  }

 private:
  void load(const Index& first) {
    const Index block = work_.first_step + first + lane_idx() % lanes_per_row;
    for (int i = 0; i < size(next_of_a_); ++i)
      next_of_a_(i) = scales_.of_a(row_ + i / 2 * wgmma_rows + row_offset(i % 2), block);
    next_of_b_ = scales_.of_b(work_.columns.start, block);
  }

  const BlockScales& scales_;
  const GemmWork& work_;
  Index row_;
  Tensor<float> next_of_a_;
  Var<float> next_of_b_;
  Tensor<float> present_;  ///< The products of both scales, for this lane's step.
};

/// A HopperMainLoop in which one consumer adds while another multiplies. With scales, a step is one block of K, and a
/// tile lies within one block of N.
class StepwiseLoop : public OperandLoads<float_e4m3_t> {
 public:
  /// Makes the tensor maps, in the host part.
  StepwiseLoop(const GemmInputs<float_e4m3_t>& inputs, const GemmConfig& config)
      : OperandLoads(inputs, config, needs(config, inputs.scales.has_value())) {}

  /// The shared memory and registers that this loop needs under `config`, with scales or without.
  static MainLoopNeeds needs(const GemmConfig& config, bool has_scales) {
    constexpr int registers_for_scales = 16;
    MainLoopNeeds all = wgmma_loop_needs(config, true);
    all.registers += has_scales ? registers_for_scales : 0;
    return all;
  }

  /// Sums all steps of `work`.
  void multiply(Stages& stages, const GemmWork& work, const ConsumerPart& part, const Tensor<float>& sums) const {
    const auto [a, b] = partitions(stages, part);
    const int strips = consumer_rows(config_) / wgmma_rows;
    const auto step_sums = partition_fragment_C(mma(), {wgmma_rows, config_.tile_n});

    std::optional<ScaleQueue> scales;
    if (inputs_.scales) {
      const Index row = work.rows.start + part.share * consumer_rows(config_) + part.thread / warp_size * rows_per_warp;
      scales.emplace(*inputs_.scales, work, row, strips);
    }

    clear(sums);
    for (auto step : range(work.steps).unroll(1)) {
      if (scales) scales->advance(step);
      const Index stage = stages.pipeline.consumer_wait();
      for (int strip = 0; strip < strips; ++strip) {
        wgmma_fence();
        gemm(mma(), step_sums, local_tile(a(_, _, _, stage), {_, 1, _}, {0, strip, 0}), b(_, _, _, stage),
             {.accumulate = false});
        wgmma_commit();
        if (strip == 0) part.during_step(step, work.steps);
        const std::optional factors = scales ? std::optional{scales->factors(step, strip)} : std::nullopt;
        wgmma_wait(0);
        if (strip + 1 == strips) stages.pipeline.consumer_release();
        const auto own = by_rows(sums(_, strip, 0));
        if (factors) {
          own = fma(by_rows(step_sums), *factors, own);
        } else {
          own += by_rows(step_sums);
        }
      }
    }
    part.all_started();
  }
};

}  // namespace cutejit::kernels

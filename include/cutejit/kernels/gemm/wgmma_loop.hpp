// The usual main loop on Hopper: the tensor cores do all the summing.
#pragma once

#include <cutejit/kernels/gemm/hopper_loads.hpp>

namespace cutejit::kernels {

/// A HopperMainLoop that keeps one step in flight while it starts the next.
template <GemmInput T>
class WgmmaLoop : public OperandLoads<T> {
 public:
  /// Makes the tensor maps, in the host part.
  WgmmaLoop(const GemmInputs<T>& inputs, const GemmConfig& config)
      : OperandLoads<T>(inputs, config, wgmma_loop_needs(config, false)) {}

  /// Sums all steps of `work`.
  void multiply(OperandStages<T, T>& stages, const GemmWork& work, const ConsumerPart& part,
                const Tensor<Accumulator<T>>& sums) const {
    const TiledMma mma = this->mma();
    const auto operands = this->partitions(stages, part);
    const Tensor<T>& a = operands.first;
    const Tensor<T>& b = operands.second;
    TmaLoadPipeline& pipeline = stages.pipeline;
    const auto start = [&](const Tensor<T>& from_a, const Tensor<T>& from_b, bool accumulate) {
      wgmma_fence();
      gemm(mma, sums, from_a, from_b, {.accumulate = accumulate});
      wgmma_commit();
    };
    const auto start_step = [&](bool accumulate) {
      const Index stage = pipeline.consumer_wait();
      start(a(_, _, _, stage), b(_, _, _, stage), accumulate);
    };

    // With `trim_k`, a last step that K does not fill is left out of the loop, and only its filled slices are summed.
    const bool trims = this->config_.trim_k && this->config_.split_k == 1;
    const Index k = size<1>(this->inputs_.a);
    const Index steps = trims ? clamp(k / this->depth_ - work.first_step, 1, work.steps) : work.steps;
    const Condition has_tail = trims ? steps < work.steps : Condition{false};

    // The first step stands apart, so that the assembler sees that the last tile's sums are dead, and reuses their
    // registers.
    start_step(false);
    part.during_step(0, steps);
    for (auto step : range(1, steps).unroll(1)) {
      start_step(true);
      wgmma_wait(1);  // This step stays in flight, and the one before is done with its stage.
      pipeline.consumer_release();
      part.during_step(step, steps);
    }
    if_(has_tail, [&] {
      const Index stage = pipeline.consumer_wait();
      const Index slices = ceil_div(k % this->depth_, this->depth_ / size<2>(a));
      for (auto slice : range(slices).unroll(1)) start(a(_, _, slice, stage), b(_, _, slice, stage), true);
    });
    part.all_started();
    wgmma_wait(0);
    pipeline.consumer_release();
    if_(has_tail, [&] { pipeline.consumer_release(); });
  }
};

}  // namespace cutejit::kernels

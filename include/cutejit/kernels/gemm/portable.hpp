// The GEMM for any GPU and any strides. It joins a schedule and a main loop; each block has one piece of work, and its
// threads store single elements.
#pragma once

#include <cutejit/blocks/early_launch.hpp>
#include <cutejit/kernels/gemm/operands.hpp>

namespace cutejit::kernels {

/// A main loop of the portable GEMM. It is made in the host part. In the kernel, all threads of `mma()` call
/// `multiply`, which returns their accumulators for a tile of `shape()`. `min_blocks()` is for the launch.
template <class L>
concept PortableMainLoop = requires(const L& loop, const GemmWork& work) {
  { loop.mma() } -> std::same_as<TiledMma>;
  { loop.shape() } -> std::same_as<Shape>;
  { loop.min_blocks() } -> std::same_as<int>;
  { loop.multiply(work) } -> Elementwise;
};

/// What a portable main loop does in each step. A step's number is counted through all of K.
struct RingSteps {
  /// Starts the loads for a step. With `is_wanted` false it must load nothing.
  std::function<void(const Index& step, const Condition& is_wanted, const Index& stage)> start;
  std::function<void(const Index& stage)> finish;                       ///< Ends what `start` began.
  std::function<void(const Index& step, const Index& stage)> multiply;  ///< Uses a stage that has landed.
};

/// Takes a block through the steps of `work`. The loads run `stages - 1` steps ahead, and those that pass through
/// registers are in flight during a multiplication.
inline void run_ring(int stages, const GemmWork& work, const RingSteps& steps) {
  CpAsyncPipeline pipeline{stages};
  const auto produce = [&](const Index& step, const std::function<void()>& meanwhile) {
    const Index stage = pipeline.producer_acquire();
    steps.start(work.first_step + step, step < work.steps, stage);
    meanwhile();
    steps.finish(stage);
    pipeline.producer_commit();
  };
  for (auto step : range(stages - 1).unroll(1)) produce(step, [] {});
  for (auto step : range(work.steps).unroll(1)) {
    const Index stage = pipeline.consumer_wait();
    produce(step + (stages - 1), [&] { steps.multiply(work.first_step + step, stage); });
  }
  cp_async_wait(0);
}

/// Launches the portable GEMM, with a block for each piece of work.
template <GemmSchedule Schedule, PortableMainLoop Loop, GemmOutput C>
void launch_portable_gemm(const Schedule& schedule, const Loop& loop, const GemmResult<C>& result) {
  // The places of groups take registers that a second block would need.
  const int min_blocks = result.group_mode ? std::min(loop.min_blocks(), 1) : loop.min_blocks();
  launch_early({.grid = schedule.most(), .block = size(loop.mma()), .min_blocks = min_blocks}, [&] {
    await_inputs();
    schedule.for_one(block_idx().x, [&](const GemmWork& work) {
      const auto sums = converted<SumFor<C>>(loop.multiply(work));
      const ThrMma mine = loop.mma().get_slice(thread_idx().x);
      if_(work.is_part, [&] { copy(sums, mine.partition_C(result.part_of(work))); }).else_([&] {
        const Pointer<Coord> corner{Coord{work.rows.start, work.columns.start, work.batch}};
        const Shape tile{loop.shape()[0], size<1>(loop.shape()) / result.products};
        const auto places = mine.partition_C(make_tensor(corner, make_identity_layout(tile)));
        // The columns are the slowest mode of the accumulators, so a gated tile's second sums are their second half.
        const Index second = size(sums) - size(places);
        for (int i = 0; i < size(places); ++i)
          result.store_if_inside(result.element(sums(i), sums(second + i), places(i), work), places(i), work);
      });
    });
  });
}

}  // namespace cutejit::kernels

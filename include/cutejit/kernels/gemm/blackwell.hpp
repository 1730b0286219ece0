// The GEMM for the sm_100 family. It has Hopper's schedules and Hopper's epilogue. One thread feeds a ring of stages by
// TMA, one starts the MMAs, and eight warps take the finished sums out of tensor memory while the next tile is summed.
#pragma once

#include <cutejit/blocks/early_launch.hpp>
#include <cutejit/blocks/tmem_strips.hpp>
#include <cutejit/kernels/gemm/hopper_epilogue.hpp>

namespace cutejit::kernels {

/// A main loop of the GEMM for the sm_100 family. It is made in the host part. In the kernel, all threads call
/// `make_stages`, which may take `own_columns()` of tensor memory. Then for each piece of work the producer calls
/// `load`, and the issuer `multiply`, which overwrites the sums.
template <class L>
concept BlackwellMainLoop = requires(const L& loop, L::Stages& stages, TensorMemory& memory, const GemmWork& work,
                                     const Tensor<typename L::Sum>& sums) {
  { loop.budget() } -> std::convertible_to<HopperBudget>;
  { loop.mma().d_layout() } -> std::same_as<Layout>;
  { loop.own_columns() } -> std::same_as<int>;
  loop.prefetch_descriptors();
  { loop.make_stages(memory) } -> std::same_as<typename L::Stages>;
  loop.load(stages, work);
  loop.multiply(stages, work, sums);
};

/// Launches the GEMM for the sm_100 family. `config` has `tcgen05`, and is the one that the schedule and the loop were
/// made for.
template <GemmSchedule Schedule, BlackwellMainLoop Loop, GemmOutput C>
void launch_blackwell_gemm(const Schedule& schedule, const Loop& loop, const GemmResult<C>& result,
                           const GemmConfig& config) {
  constexpr int helper_registers = 56;
  const WarpRoles roles{config.consumers};
  const HopperEpilogue<C> epilogue{result, config, loop.budget()};
  const int sum_stages = 2 * config.tile_n + loop.own_columns() <= tmem_columns ? 2 : 1;
  launch_early(
      {.grid = schedule.grid(), .block = roles.threads(), .cluster = schedule.cluster(), .min_blocks = 1}, [&] {
        WarpRoles::on_spare_thread([&] {
          loop.prefetch_descriptors();
          epilogue.prefetch_descriptors();
        });
        TensorMemory memory{sum_stages * config.tile_n + loop.own_columns(), loop.mma().config().group};
        const auto sums = memory.make_tensor<typename Loop::Sum>(loop.mma().d_layout(), sum_stages);
        typename Loop::Stages stages = loop.make_stages(memory);
        AccumulatorPipeline finished{sum_stages, roles.consumer_threads()};
        await_inputs();

        const auto produce = [&] { schedule.for_each([&](const GemmWork& work) { loop.load(stages, work); }); };
        const auto issue = [&] {
          if_(is_issuing_block(), [&] {
            schedule.for_each([&](const GemmWork& work) {
              loop.multiply(stages, work, sums(_, _, finished.producer_acquire()));
              finished.producer_commit();
            });
          });
        };
        const auto consume = [&](const Consumer& consumer) {
          // The writer takes a warp's number for that of its strip, and the hardware says which strips a warp can
          // reach.
          const Index strip = strip_of_warp(consumer.number);
          TileWriter<C> writer{epilogue, {strip / warps_per_warpgroup, strip, consumer.thread}};
          schedule.for_each([&](const GemmWork& work) {
            const auto own = load_sums(tmem_strip(sums(_, _, finished.consumer_wait()), strip));
            finished.consumer_release();
            writer.write(converted<SumFor<C>>(own), work, strip / warps_per_warpgroup);
          });
          writer.finish();
        };
        roles.run_with_helpers({produce, issue}, consume, helper_registers);
        memory.release();
      });
}

}  // namespace cutejit::kernels

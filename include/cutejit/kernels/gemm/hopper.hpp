// The GEMM for Hopper: persistent and warp-specialised. It joins a schedule, a main loop and an epilogue. One thread
// feeds a ring of stages by TMA, and the consumer warpgroups multiply.
#pragma once

#include <cutejit/blocks/early_launch.hpp>
#include <cutejit/kernels/gemm/hopper_epilogue.hpp>
#include <cutejit/kernels/gemm/hopper_main_loop.hpp>

namespace cutejit::kernels {

/// Launches the GEMM for Hopper. `config` has `tma`, and is the one that the schedule and the loop were made for.
template <GemmSchedule Schedule, HopperMainLoop Loop, GemmOutput C>
void launch_hopper_gemm(const Schedule& schedule, const Loop& loop, const GemmResult<C>& result,
                        const GemmConfig& config) {
  const WarpRoles roles{config.consumers};
  const HopperEpilogue<C> epilogue{result, config, loop.budget()};
  launch_early(
      {.grid = schedule.grid(), .block = roles.threads(), .cluster = schedule.cluster(), .min_blocks = 1}, [&] {
        WarpRoles::on_spare_thread([&] {
          loop.prefetch_descriptors();
          epilogue.prefetch_descriptors();
        });
        typename Loop::Stages stages = loop.make_stages();
        std::optional<OrderedPipeline> turns;
        if (config.pingpong) turns.emplace(config.consumers, warpgroup_size);
        await_inputs();

        const auto produce = [&] { schedule.for_each([&](const GemmWork& work) { loop.load(stages, work); }); };
        const auto consume = [&](const Consumer& consumer) {
          const auto sums =
              partition_fragment_C<typename Loop::Sum>(loop.mma(), {consumer_rows(config), config.tile_n});
          TileWriter<C> writer{epilogue, consumer};
          const ConsumerPart part{
              .thread = consumer.thread,
              .share = turns ? 0 : consumer.number,
              .during_step = [&](const Index& step, const Index& steps) { writer.send_held(step, steps); },
              .all_started =
                  [&] {
                    if (turns) turns->arrive(consumer.number);
                  }};
          Var<int> other_consumer;
          schedule.for_each([&](const GemmWork& work) {
            if (turns) {
              other_consumer ^= 1;
              if_(other_consumer == consumer.number, [&] {
                stages.pipeline.consumer_skip(work.steps);
                continue_();
              });
              turns->wait(consumer.number);
            }
            loop.multiply(stages, work, part, sums);
            writer.write(converted<SumFor<C>>(sums), work, part.share);
          });
          writer.finish();
        };
        roles.run(produce, consume, HopperBudget::producer_registers(config, result.group_mode.has_value()));
        // Another block may still be signalling this one's barriers.
        if (config.cluster_m * config.cluster_n > 1) cluster_sync();
      });
}

}  // namespace cutejit::kernels

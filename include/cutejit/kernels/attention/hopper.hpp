// Attention for Hopper: persistent and warp-specialised. One thread loads by TMA. Each consumer warpgroup has 64
// queries, and starts the next tile's Q * K^T and the last tile's P * V before each softmax, so the tensor cores need
// not wait.
#pragma once

#include <cutejit/kernels/attention/tiles.hpp>

namespace cutejit::kernels {

/// Attention's forward kernel for Hopper. Make it in the host part, and call `launch`.
template <AttentionElement T>
class HopperAttention {
 public:
  /// Prepares the kernel, and keeps a reference to `operands`. `config` has `tma`.
  HopperAttention(const AttentionOperands<T>& operands, const AttentionConfig& config)
      : operands_(operands), config_(config), roles_(config.consumers), tiles_(operands, config) {}

  /// Launches the kernel.
  void launch() const {
    launch_early({.grid = tiles_.grid(), .block = roles_.threads(), .min_blocks = 1}, [&] {
      WarpRoles::on_spare_thread([&] { tiles_.prefetch_descriptors(); });
      Rings rings = tiles_.template make_rings<TmaLoadPipeline>(
          TmaLoadPipelineConfig{.consumer_threads = roles_.consumer_threads()});
      await_inputs();
      roles_.run([&] { tiles_.produce(rings); }, [&](const Consumer& consumer) { consume(rings, consumer); },
                 operands_.scores.producer_registers());
    });
  }

 private:
  using Rings = AttentionTiles<T>::template Rings<TmaLoadPipeline>;

  void consume(Rings& rings, const Consumer& me) const {
    const Tensor<T> out = rings.out(_, _, me.warp);
    const Index& consumer = me.number;
    const Index& thread = me.thread;
    const TiledMma qk = make_tiled_mma(make_wgmma_atom<T>(config_.tile_keys));
    const TiledMma pv = make_tiled_mma(make_wgmma_atom<T>(config_.size, OperandSource::Registers));
    const auto k = qk.get_slice(thread).partition_B(rings.k.stages);
    const auto v = pv.get_slice(thread).partition_B(select(rings.v.stages, {1, 0, 2}));
    const auto scores = partition_fragment_C(qk, {wgmma_rows, config_.tile_keys});
    const auto output = partition_fragment_C(pv, {wgmma_rows, config_.size});
    const auto weights = make_fragment_A<T>(config_.tile_keys);

    const auto start_scores = [&](const Tensor<T>& queries, const Index& stage) {
      // The descriptors of Q never change, so the compiler would keep them all in registers. Where those are scarce,
      // a shuffle hides that, so they are worked out each time.
      const Index own =
          config_.size > 128 || operands_.scores.modifier ? Index{shuffle(UInt32{consumer}, 0) & 3U} : consumer;
      const auto q = qk.get_slice(thread).partition_A(local_tile(queries, {wgmma_rows, config_.size}, {own, 0}));
      wgmma_fence();
      gemm(qk, scores, q, k(_, _, _, stage), {.accumulate = false});
      wgmma_commit();
    };
    const auto start_output = [&] {
      gemm(pv, output, weights, v(_, _, _, rings.v.pipeline.consumer_wait()));
      wgmma_commit();
    };
    // The consumers take turns at the tensor cores, so that one's softmax runs beside another's products.
    const bool turns = config_.consumers > 1;
    const NamedBarrier own_turn{1 + consumer, 2 * warpgroup_size};
    const NamedBarrier next_turn{1 + (consumer + 1) % config_.consumers, 2 * warpgroup_size};
    if (turns) if_(consumer == config_.consumers - 1, [&] { next_turn.arrive(); });

    const auto attend = [&](const AttentionWork& work) {
      const Index query = work.first_query + me.warp * rows_per_warp + first_row_of_lane();
      const ScoreRules rules{operands_.scores, work.sequence, {query, query + row_offset(1)}, {work.head, work.head}};
      const OnlineSoftmax softmax;
      const SoftmaxStep first_step = rules.step(work.keys[0], config_.tile_keys, true);
      const Index query_stage = rings.q.pipeline.consumer_wait();
      const Tensor<T> queries = rings.q.stages(_, _, config_.query_stages > 1 ? query_stage : 0);
      start_scores(queries, rings.k.pipeline.consumer_wait());
      wgmma_wait(0);
      rings.k.pipeline.consumer_release();
      softmax.update(scores, first_step);
      round_into(weights, scores);
      clear(output);

      const auto step = [&](const Index& i, bool masked) {
        SoftmaxStep next = rules.step(work.keys[i], config_.tile_keys, masked);
        const Index stage = rings.k.pipeline.consumer_wait();
        if (turns) own_turn.sync();
        start_scores(queries, stage);
        start_output();
        if (turns) next_turn.arrive();
        wgmma_wait(1);
        rings.k.pipeline.consumer_release();
        // The assembler moves this wait up to the exponentials in any case, so that correcting the output fills their
        // gaps, and further for a small head. It cannot move one that a timeline measures, so the wait is
        // written where it would go.
        constexpr int small_head = 64;
        (config_.size <= small_head ? next.after_maxima : next.before_exponentials) = [] { wgmma_wait(0); };
        softmax.update(scores, next);
        rings.v.pipeline.consumer_release();
        round_into(weights, scores);
        softmax.correct(output);
      };
      if (!work.keys.masked().is(1)) {
        for (auto i : range(1, work.keys.masked()).unroll(1)) step(i, true);
      }
      for (auto i : range(work.keys.masked(), work.keys.count()).unroll(1)) step(i, false);
      rings.q.pipeline.consumer_release();
      start_output();
      const TensorValue normaliser = softmax.normaliser() * operands_.value_scale;
      wgmma_wait(0);
      rings.v.pipeline.consumer_release();

      const auto normalised = [&](int i) { return Value<T>{output(i) * normaliser[row_of_accumulator(i)]}; };
      tiles_.store(work, me.warp, softmax, normalised, out);
    };
    tiles_.for_each_work(attend, [&](const AttentionWork& work) { tiles_.store_zeros(work, me.warp, out); });
    if (turns) if_(consumer == 0, [&] { own_turn.sync(); });
    tiles_.drain();
  }

  const AttentionOperands<T>& operands_;
  AttentionConfig config_;
  WarpRoles roles_;
  AttentionTiles<T> tiles_;
};

}  // namespace cutejit::kernels

// Attention for the sm_100 family, after FlashAttention-4. One thread loads by TMA, and one starts the MMAs. Each
// consumer warpgroup has 128 queries, whose scores and output lie in tensor memory. While one does its softmax, the
// tensor cores work for the other.
#pragma once

#include <cutejit/blocks/tmem_strips.hpp>
#include <cutejit/kernels/attention/tiles.hpp>

namespace cutejit::kernels {

/// Attention's forward kernel for the sm_100 family. Make it in the host part, and call `launch`.
template <AttentionElement T>
class BlackwellAttention {
 public:
  /// Prepares the kernel, and keeps a reference to `operands`. `config` has `tcgen05`.
  BlackwellAttention(const AttentionOperands<T>& operands, const AttentionConfig& config)
      : operands_(operands),
        config_(config),
        roles_(config.consumers),
        tiles_(operands, config),
        qk_({.n = config.tile_keys}),
        pv_({.n = config.size}) {}

  /// Launches the kernel.
  void launch() const {
    constexpr int helper_registers = 120;  // The issuer keeps the descriptors of a whole turn.
    launch_early({.grid = tiles_.grid(), .block = roles_.threads(), .min_blocks = 1}, [&] {
      WarpRoles::on_spare_thread([&] { tiles_.prefetch_descriptors(); });
      TensorMemory memory{config_.consumers * (config_.tile_keys + config_.size)};
      Rings rings = tiles_.template make_rings<Tcgen05LoadPipeline>();
      std::vector<Sums> sums;
      for (int i = 0; i < config_.consumers; ++i) {
        const auto scores = memory.make_tensor<float>(qk_.d_layout());
        sums.push_back({scores, make_tensor(recast_ptr<T>(scores.data()), pv_.a_layout(config_.tile_keys)),
                        memory.make_tensor<float>(pv_.d_layout()), AccumulatorPipeline{1, warpgroup_size}});
      }
      await_inputs();
      const auto issue_all = [&] {
        tiles_.for_each_work([&](const AttentionWork& work) { issue(rings, sums, work); });
      };
      const auto consume_own = [&](const Consumer& me) {
        for (int i = 0; i < config_.consumers; ++i)
          if_(me.number == i, [&] { consume(sums[i], i, rings.out(_, _, me.warp)); });
      };
      roles_.run_with_helpers({[&] { tiles_.produce(rings); }, issue_all}, consume_own, helper_registers);
      memory.release();
    });
  }

 private:
  using Rings = AttentionTiles<T>::template Rings<Tcgen05LoadPipeline>;

  /// The output is rescaled only when a row's weights would exceed 2 to this power.
  static constexpr int slack = 8;

  /// One consumer's tensor memory. It and the issuer take turns at all of it.
  struct Sums {
    Tensor<float> scores;
    Tensor<T> weights;  ///< The weights lie in the cells of the scores, and overwrite them.
    Tensor<float> output;
    AccumulatorPipeline turns;
  };

  /// In each of its turns the issuer adds the last tile's weighted values, and makes the next tile's scores.
  void issue(Rings& rings, std::vector<Sums>& sums, const AttentionWork& work) const {
    const Tensor<T> queries = rings.q.stages(_, _, rings.q.pipeline.consumer_wait());
    const auto turn = [&](bool has_values, bool has_keys, const Boolean& accumulate) {
      const Index v = has_values ? rings.v.pipeline.consumer_wait() : 0;
      const Index k = has_keys ? rings.k.pipeline.consumer_wait() : 0;
      for (int i = 0; i < config_.consumers; ++i) {
        Sums& own = sums[i];
        own.turns.producer_acquire();
        if (has_values)
          gemm(pv_, own.output, own.weights, select(rings.v.stages(_, _, v), {1, 0}), {.accumulate = accumulate});
        if (has_keys)
          gemm(qk_, own.scores, local_tile(queries, {tmem_lanes, _}, {i, 0}), rings.k.stages(_, _, k),
               {.accumulate = false});
        own.turns.producer_commit();
      }
      if (has_values) rings.v.pipeline.consumer_release();
      if (has_keys) rings.k.pipeline.consumer_release();
    };
    turn(false, true, false);
    for (auto i : range(1, work.keys.count()).unroll(1)) turn(true, true, i > 1);
    rings.q.pipeline.consumer_release();
    turn(true, false, work.keys.count() > 1);
  }

  /// A consumer's whole part. A warp has two strips of rows, and takes one after the other.
  void consume(Sums& sums, int consumer, const Tensor<T>& out) const {
    const auto in_tile = [&](int which) { return consumer * tmem_lanes / rows_per_warp + strip_of_warp(which); };
    const auto attend = [&](const AttentionWork& work) {
      const std::array<OnlineSoftmax, strips_per_warp> softmax;
      const auto step = [&](const Index& i, bool masked) {
        sums.turns.consumer_wait();
        for (int which = 0; which < strips_per_warp; ++which) {
          const Index query = work.first_query + in_tile(which) * rows_per_warp + first_row_of_lane();
          const ScoreRules rules{
              operands_.scores, work.sequence, {query, query + row_offset(1)}, {work.head, work.head}};
          weigh(sums, strip_of_warp(which), softmax[which], rules.step(work.keys[i], config_.tile_keys, masked), i > 0);
        }
        sums.turns.consumer_release();
      };
      for (auto i : range(work.keys.masked()).unroll(1)) step(i, true);
      for (auto i : range(work.keys.masked(), work.keys.count()).unroll(1)) step(i, false);

      sums.turns.consumer_wait();
      for (int which = 0; which < strips_per_warp; ++which) {
        const auto output = load_sums(tmem_strip(sums.output, strip_of_warp(which)));
        if (which == strips_per_warp - 1) sums.turns.consumer_release();
        const TensorValue normaliser = softmax[which].normaliser() * operands_.value_scale;
        const auto normalised = [&](int i) { return Value<T>{output(i) * normaliser[row_of_accumulator(i)]}; };
        tiles_.store(work, in_tile(which), softmax[which], normalised, out);
      }
    };
    tiles_.for_each_work(attend, [&](const AttentionWork& work) {
      for (int which = 0; which < strips_per_warp; ++which) tiles_.store_zeros(work, in_tile(which), out);
    });
    tiles_.drain();
  }

  /// Turns a strip's scores into weights, and brings its output to their scale, if it has any yet.
  void weigh(const Sums& sums, const Index& strip, const OnlineSoftmax& softmax, SoftmaxStep step,
             const Condition& has_output) const {
    const auto scores = load_sums(tmem_strip(sums.scores, strip));
    const auto weights = make_fragment_A<T>(config_.tile_keys);
    step.slack = slack;
    softmax.update(scores, step);
    round_into(weights, scores);
    tmem_wait_loads();
    store_operand(weights, tmem_strip(sums.weights, strip));
    if_(vote_any(has_output && softmax.is_stale()), [&] {
      // This is rare, so it goes in small pieces, which take no registers from the rest.
      constexpr int piece_columns = 32;
      for (auto piece : range(config_.size / piece_columns).unroll(1)) {
        const auto cells = local_tile(sums.output, {rows_per_warp, piece_columns}, {strip, piece});
        const auto output = load_sums(cells);
        softmax.correct(output);
        tmem_wait_loads();
        store_sums(output, cells);
      }
    });
  }

  const AttentionOperands<T>& operands_;
  AttentionConfig config_;
  WarpRoles roles_;
  AttentionTiles<T> tiles_;
  Tcgen05Mma<T> qk_;
  Tcgen05Mma<T> pv_;
};

}  // namespace cutejit::kernels

// Attention for Hopper: persistent and warp-specialised. One thread loads by TMA. Each consumer warpgroup has 64
// queries, and starts the next tile's Q * K^T and the last tile's P * V before each softmax, so the tensor cores need
// not wait.
#pragma once

#include <cutejit/blocks/accumulator_store.hpp>
#include <cutejit/blocks/early_launch.hpp>
#include <cutejit/blocks/longest_first_scheduler.hpp>
#include <cutejit/kernels/attention/hopper_loads.hpp>

#include <variant>

namespace cutejit::kernels {

/// Make it in the host part, and call `launch`.
template <AttentionElement T>
class HopperAttention {
 public:
  /// It refers to `operands`. `config` has `tma`.
  HopperAttention(const AttentionOperands<T>& operands, const AttentionConfig& config)
      : operands_(operands),
        config_(config),
        roles_(config.consumers),
        tile_queries_(wgmma_rows * config.consumers),
        query_tiles_(operands.scores.sequences.query_tiles(tile_queries_)),
        tiles_(schedule(query_tiles_.per_batch(), size<2>(operands.q) * size<3>(operands.q))),
        load_q_(
            make_tma_copy(with_cache_hint(operands.q, CacheHint::EvictFirst), layout({tile_queries_, config.size}))),
        key_loads_(operands, config),
        store_(operands.o, {.width = config.size}) {}

  /// Launches the kernel.
  void launch() const {
    const Dim3 grid = std::visit([](const auto& tiles) { return tiles.grid(); }, tiles_);
    launch_early({.grid = grid, .block = roles_.threads(), .min_blocks = 1}, [&] {
      WarpRoles::on_spare_thread([&] {
        load_q_.prefetch_descriptor();
        key_loads_.prefetch_descriptors();
        store_.prefetch_descriptors();
      });
      const auto q = make_smem_tensor<T>(layout({tile_queries_, config_.size, config_.query_stages}));
      const auto k = make_smem_tensor<T>(layout({config_.tile_keys, config_.size, config_.stages}));
      const auto v = make_smem_tensor<T>(layout({config_.tile_keys, config_.size, config_.stages}));
      const auto out = store_.allocate(roles_.consumer_warps());
      const TmaLoadPipelineConfig readers{.consumer_threads = roles_.consumer_threads()};
      Rings rings{{q, TmaLoadPipeline{readers, q}}, {k, TmaLoadPipeline{readers, k}}, {v, TmaLoadPipeline{readers, v}}};
      await_inputs();
      roles_.run([&] { for_each_work([&](const Work& work) { produce(rings, work); }, [](const Work&) {}); },
                 [&](const Consumer& consumer) { consume(rings, out(_, _, consumer.warp), consumer); },
                 operands_.scores.producer_registers());
    });
  }

 private:
  using Schedule = std::variant<PersistentTileScheduler, LongestFirstTileScheduler>;

  struct Ring {
    Tensor<T> stages;
    TmaLoadPipeline pipeline;
  };
  struct Rings {
    Ring q;
    Ring k;
    Ring v;
  };

  /// A tile of queries.
  struct Work {
    Sequence sequence;
    Index first_query;
    Index head;
    VisibleTiles keys;
  };

  static ComposedLayout layout(const Shape& shape) { return swizzled_layout<T>(Major::K, shape); }

  /// The schedule goes through all tiles of one head before the next, so that its keys stay in the L2 cache.
  [[nodiscard]] Schedule schedule(const Index& query_tiles, const Index& heads) const {
    const ScoreOperands& scores = operands_.scores;
    const bool rows_grow = (scores.keys_after && !scores.keys_before) || scores.mask;
    if (rows_grow) return LongestFirstTileScheduler{query_tiles, heads};
    const TileSchedulerConfig head_by_head{.group = 1 << 20};
    return PersistentTileScheduler{query_tiles, heads, head_by_head};
  }

  /// Work whose sequence has no keys goes to `run_empty`.
  void for_each_work(const std::function<void(const Work&)>& run,
                     const std::function<void(const Work&)>& run_empty) const {
    const auto loop = [&](const TileScheduler auto& tiles) {
      for (auto tile : tiles) {
        const Index head = tile.n % size<2>(operands_.q);
        const auto [number, first] = query_tiles_.at(tile.m, tile.n / size<2>(operands_.q));
        const Sequence sequence = operands_.scores.sequences[number];
        const Work work{sequence, first, head,
                        operands_.scores.keys_of(sequence, head, {first, first + tile_queries_}, config_.tile_keys)};
        if_(is_packed() ? first < sequence.queries.length : Condition{true}, [&] {
          const Condition is_empty =
              operands_.scores.sequences.has_key_lengths() ? sequence.keys.length == 0 : Condition{false};
          if_(is_empty, [&] { run_empty(work); }).else_([&] { run(work); });
        });
      }
    };
    std::visit(loop, tiles_);
  }

  void produce(Rings& rings, const Work& work) const {
    const typename KeyLoads<T>::Source source{key_loads_, work.sequence, work.head / operands_.heads_per_group()};
    const auto load_keys = [&](const Index& i) {
      const auto [stage, barrier] = rings.k.pipeline.producer_acquire();
      source.load_keys(work.keys[i].first, barrier, rings.k.stages(_, _, stage));
    };
    const RowSpan& rows = work.sequence.queries;
    const auto queries =
        domain_offset({rows.first + work.first_query, 0}, load_q_.coordinates()(_, _, work.head, rows.batch));
    const auto tile = local_tile(queries, {tile_queries_, config_.size}, {0, 0});
    const auto load_queries = [&] {
      const auto [stage, barrier] = rings.q.pipeline.producer_acquire();
      copy(load_q_.with(barrier), tile, rings.q.stages(_, _, config_.query_stages > 1 ? stage : 0));
    };
    // A single stage of Q is free only once the last tile's keys are, so the next keys come first then.
    if (config_.query_stages > 1) load_queries();
    load_keys(0);
    if (config_.query_stages == 1) load_queries();
    for (auto i : range(work.keys.count()).unroll(1)) {
      if_(i + 1 < work.keys.count(), [&] { load_keys(i + 1); });
      const auto [stage, barrier] = rings.v.pipeline.producer_acquire();
      source.load_values(work.keys[i].first, barrier, rings.v.stages(_, _, stage));
    }
  }

  void consume(Rings& rings, const Tensor<T>& out, const Consumer& me) const {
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

    const auto attend = [&](const Work& work) {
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
        // gaps. It cannot move one that a timeline measures, so the wait is written there.
        next.before_exponentials = [] { wgmma_wait(0); };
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
      store(work, me, softmax, normalised, out);
    };
    for_each_work(attend, [&](const Work& work) { store(work, me, {}, [](int /*i*/) { return Value<T>{}; }, out); });
    if (turns) if_(consumer == 0, [&] { own_turn.sync(); });
    store_.drain();
  }

  /// Stores a warp's rows of O, and of the log-sums.
  void store(const Work& work, const Consumer& me, const OnlineSoftmax& softmax,
             const AccumulatorStore<T>::Source& elements, const Tensor<T>& buffers) const {
    const RowSpan& rows = work.sequence.queries;
    const Index first_query = work.first_query + me.warp * rows_per_warp;
    store_.store(elements, buffers,
                 {.corner = {rows.first + first_query, 0, work.head, rows.batch},
                  .end_row = is_packed() ? std::optional{rows.first + rows.length} : std::nullopt});
    if (!operands_.log_sums) return;
    const Index query = first_query + first_row_of_lane();
    const TensorValue total = softmax.total();
    for (int i = 0; i < 2; ++i) {
      if_(first_column_of_lane() == 0 && query + row_offset(i) < rows.length, [&] {
        operands_.log_sums.value()(rows.first + query + row_offset(i), work.head, rows.batch) =
            log_sum_of(softmax.most()[i], total[i], operands_.scores);
      });
    }
  }

  [[nodiscard]] bool is_packed() const { return operands_.scores.sequences.given().query_starts.has_value(); }

  const AttentionOperands<T>& operands_;
  AttentionConfig config_;
  WarpRoles roles_;
  int tile_queries_;
  SequenceTiles query_tiles_;
  Schedule tiles_;
  TmaCopy<T> load_q_;
  KeyLoads<T> key_loads_;
  AccumulatorStore<T> store_;
};

}  // namespace cutejit::kernels

// What the attention kernels with `tma` share: the schedule of tiles of queries, their loads, and the stores of O.
#pragma once

#include <cutejit/blocks/accumulator_store.hpp>
#include <cutejit/blocks/longest_first_scheduler.hpp>
#include <cutejit/kernels/attention/hopper_loads.hpp>

#include <variant>

namespace cutejit::kernels {

/// A tile of queries.
struct AttentionWork {
  Sequence sequence;  ///< The sequence that the queries belong to.
  Index first_query;  ///< The tile's first query, counted within the sequence.
  Index head;         ///< The head of Q.
  VisibleTiles keys;  ///< The tiles of keys that some of the queries see.
};

/// The schedule, loads and stores of attention with TMA. Make it in the host part. The kernel adds the products and the
/// softmax.
template <AttentionElement T>
class AttentionTiles {
  using Work = AttentionWork;

 public:
  /// A block's shared memory.
  template <class Pipeline>
  struct Rings {
    /// The tiles of one operand.
    struct Ring {
      Tensor<T> stages;   ///< The tiles, as (rows, size, stages).
      Pipeline pipeline;  ///< Says whose turn it is at each stage.
    };
    Ring q;         ///< The queries.
    Ring k;         ///< The keys.
    Ring v;         ///< The values.
    Tensor<T> out;  ///< The buffers of O. The last mode counts the consumers' warps.
  };

  /// Makes the schedule and the tensor maps, and keeps a reference to `operands`.
  AttentionTiles(const AttentionOperands<T>& operands, const AttentionConfig& config)
      : operands_(operands),
        config_(config),
        tile_queries_(consumer_queries(config) * config.consumers),
        query_tiles_(operands.scores.sequences.query_tiles(tile_queries_)),
        tiles_(schedule(query_tiles_.per_batch(), size<2>(operands.q) * size<3>(operands.q))),
        load_q_(
            make_tma_copy(with_cache_hint(operands.q, CacheHint::EvictFirst), layout({tile_queries_, config.size}))),
        key_loads_(operands, config),
        store_(operands.o, {.width = config.size}) {}

  /// The grid to launch with.
  [[nodiscard]] Dim3 grid() const {
    return std::visit([](const auto& tiles) { return tiles.grid(); }, tiles_);
  }

  /// Fetches the tensor maps ahead of their first use. One thread calls it.
  void prefetch_descriptors() const {
    load_q_.prefetch_descriptor();
    key_loads_.prefetch_descriptors();
    store_.prefetch_descriptors();
  }

  /// Allocates the block's shared memory. Every thread calls it. Each pipeline is made of `options` and its stages.
  template <class Pipeline>
  [[nodiscard]] Rings<Pipeline> make_rings(const auto&... options) const {
    const auto q = make_smem_tensor<T>(layout({tile_queries_, config_.size, config_.query_stages}));
    const auto k = make_smem_tensor<T>(layout({config_.tile_keys, config_.size, config_.stages}));
    const auto v = make_smem_tensor<T>(layout({config_.tile_keys, config_.size, config_.stages}));
    const auto out = store_.allocate(config_.consumers * warps_per_warpgroup);
    return {{q, Pipeline{options..., q}}, {k, Pipeline{options..., k}}, {v, Pipeline{options..., v}}, out};
  }

  /// Traces a loop over this block's work. Work whose sequence has no keys goes to `run_empty`.
  void for_each_work(
      const std::function<void(const Work&)>& run,
      const std::function<void(const Work&)>& run_empty = [](const Work& /*work*/) {}) const {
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

  /// The producer's whole part. K runs one tile ahead of V.
  template <class Pipeline>
  void produce(Rings<Pipeline>& rings) const {
    for_each_work([&](const Work& work) { load(rings, work); });
  }

  /// Stores the 16 rows of O, and of the log-sums, that are this `strip` of the tile. A whole warp calls it.
  void store(const Work& work, const Index& strip, const OnlineSoftmax& softmax,
             const AccumulatorStore<T>::Source& elements, const Tensor<T>& buffers) const {
    const RowSpan& rows = work.sequence.queries;
    const Index first_query = work.first_query + strip * rows_per_warp;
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

  /// Stores a strip of zeros, and log-sums of minus infinity, for work that has no keys.
  void store_zeros(const Work& work, const Index& strip, const Tensor<T>& buffers) const {
    store(work, strip, {}, [](int /*i*/) { return Value<T>{}; }, buffers);
  }

  /// Waits until this warp's stores have left shared memory. Each warp that has stored calls it at its end.
  void drain() const { store_.drain(); }

 private:
  using Schedule = std::variant<PersistentTileScheduler, LongestFirstTileScheduler>;

  static ComposedLayout layout(const Shape& shape) { return swizzled_layout<T>(Major::K, shape); }

  /// The schedule goes through all tiles of one head before the next, so that its keys stay in the L2 cache.
  [[nodiscard]] Schedule schedule(const Index& query_tiles, const Index& heads) const {
    const ScoreOperands& scores = operands_.scores;
    const bool rows_grow = (scores.keys_after && !scores.keys_before) || scores.mask;
    if (rows_grow) return LongestFirstTileScheduler{query_tiles, heads};
    const TileSchedulerConfig head_by_head{.group = 1 << 20};
    return PersistentTileScheduler{query_tiles, heads, head_by_head};
  }

  template <class Pipeline>
  void load(Rings<Pipeline>& rings, const Work& work) const {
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

  [[nodiscard]] bool is_packed() const { return operands_.scores.sequences.given().query_starts.has_value(); }

  const AttentionOperands<T>& operands_;
  AttentionConfig config_;
  int tile_queries_;
  SequenceTiles query_tiles_;
  Schedule tiles_;
  TmaCopy<T> load_q_;
  KeyLoads<T> key_loads_;
  AccumulatorStore<T> store_;
};

}  // namespace cutejit::kernels

// The backward pass for Hopper. One thread loads by TMA, and each of two consumer warpgroups holds 64 rows. The weights
// and the gradient of the scores stay in registers, as the first operands of the next products.
#pragma once

#include <cutejit/kernels/attention/backward/query_sums.hpp>
#include <cutejit/kernels/attention/backward/sequence_loads.hpp>

namespace cutejit::kernels {

/// The backward kernel of one Side, for Hopper. Make it in the host part, and call `launch`.
template <AttentionElement T>
class HopperBackward {
 public:
  /// The columns of each step: as many as fit in the registers that the gradients leave.
  static int tile_columns(const AttentionBackwardConfig& config, Side side) {
    const int widest = side == Side::Keys && config.size > 64 ? 64 : 128;
    return config.narrow ? widest / 2 : widest;
  }

  /// Prepares the kernel, and keeps references to `operands`, `statistics` and `query_sums`. With `query_sums`, the
  /// side of the keys makes dQ too.
  HopperBackward(const BackwardOperands<T>& operands, const QueryStatistics& statistics,
                 const AttentionBackwardConfig& config, Side side, const QuerySums<T>* query_sums = nullptr)
      : operands_(operands),
        statistics_(statistics),
        query_sums_(query_sums),
        size_(config.size),
        side_(side),
        tile_columns_(tile_columns(config, side)),
        producer_registers_(config.narrow ? operands.scores.producer_registers() : WarpRoles::fewest_registers),
        schedule_(operands.scores, side, size<2>(operands.o), size<2>(operands.inputs.k), tile_rows, tile_columns_),
        load_held_(loads_of(side, tile_rows)),
        load_streamed_(loads_of(side == Side::Keys ? Side::Queries : Side::Keys, tile_columns_)),
        load_statistics_(make_tma_copy(statistics.all(), make_layout({size<0>(statistics.all()), 2}))) {
    for (const Tensor<T>& output : operands.made_by(side))
      stores_.emplace_back(output, AccumulatorStoreConfig{.width = size_});
  }

  /// Launches the kernel.
  void launch() const {
    launch_early({.grid = schedule_.count(), .block = roles_.threads(), .min_blocks = 1}, [&] {
      Shared shared{*this};
      await_inputs();
      const BackwardWork work = schedule_.work(block_idx().x);
      if_(work.rows.first >= work.own().length, [] { return_(); });
      roles_.run([&] { produce(shared, work); }, [&](const Consumer& me) { consume(shared, work, me); },
                 producer_registers_);
    });
  }

 private:
  static constexpr int consumers = 2;
  static constexpr int tile_rows = consumers * wgmma_rows;
  static constexpr int stages = 2;

  struct Shared {
    explicit Shared(const HopperBackward& kernel)
        : held{tiles({tile_rows, kernel.size_, 1}), tiles({tile_rows, kernel.size_, 1})},
          streamed{tiles({kernel.tile_columns_, kernel.size_, stages}),
                   tiles({kernel.tile_columns_, kernel.size_, stages})},
          statistics(make_smem_tensor<float>(make_layout({kernel.tile_columns_, 2, stages}))),
          held_pipeline(readers(), held[0], held[1]),
          ring(kernel.side_ == Side::Keys ? TmaLoadPipeline{readers(), streamed[0], streamed[1], statistics}
                                          : TmaLoadPipeline{readers(), streamed[0], streamed[1]}) {}

    static Tensor<T> tiles(const Shape& shape) { return make_smem_tensor<T>(swizzled_layout<T>(Major::K, shape)); }
    static TmaLoadPipelineConfig readers() { return {.consumer_threads = consumers * warpgroup_size}; }

    std::array<Tensor<T>, 2> held;
    std::array<Tensor<T>, 2> streamed;
    Tensor<float> statistics;
    TmaLoadPipeline held_pipeline;
    TmaLoadPipeline ring;
  };

  [[nodiscard]] SequenceLoads<T> loads_of(Side side, int rows) const {
    const SequenceTable& table = operands_.scores.sequences;
    return {operands_.held_by(side), {rows, size_}, table.count(), has_lengths(side), [&](const Index& number) {
              return side == Side::Keys ? table[number].keys : table[number].queries;
            }};
  }

  [[nodiscard]] bool has_lengths(Side side) const {
    const SequenceTable& table = operands_.scores.sequences;
    return side == Side::Keys ? table.has_key_lengths() : table.given().query_starts.has_value();
  }

  void produce(Shared& shared, const BackwardWork& work) const {
    load_held_.of(work.sequence.number, work.own())(work.rows.first, work.head,
                                                    shared.held_pipeline.producer_acquire().barrier,
                                                    {shared.held[0](_, _, 0), shared.held[1](_, _, 0)});
    const auto load = load_streamed_.of(work.sequence.number, work.streamed());
    schedule_.for_each_head(work, [&](const StreamedTiles& run) {
      for (auto i : range(run.count).unroll(1)) {
        const Index first = run.tiles[i].first;
        const auto [stage, barrier] = shared.ring.producer_acquire();
        load(first, run.head, barrier, {shared.streamed[0](_, _, stage), shared.streamed[1](_, _, stage)});
        if (side_ == Side::Keys) {
          const auto from =
              load_statistics_.coordinates()(_, _, statistics_.tile_of(work.sequence, first), run.query_head);
          copy(load_statistics_.with(barrier), from, shared.statistics(_, _, stage));
        }
      }
    });
  }

  void consume(Shared& shared, const BackwardWork& work, const Consumer& me) const {
    const TiledMma across = make_tiled_mma(make_wgmma_atom<T>(tile_columns_));
    const TiledMma along = make_tiled_mma(make_wgmma_atom<T>(size_, OperandSource::Registers));
    std::vector<Tensor<float>> sums;
    while (sums.size() < stores_.size()) sums.push_back(partition_fragment_C(along, {wgmma_rows, size_}));
    const Index first_row = work.rows.first + me.warp * rows_per_warp;
    const Index row = first_row + first_row_of_lane();
    std::optional<Tensor<float>> own_statistics;
    if (side_ == Side::Queries) own_statistics.emplace(statistics_.of_rows(work.sequence, work.head, row));
    std::optional<QueryShare> query_share;
    if (query_sums_) query_share.emplace(*this, me);

    shared.held_pipeline.consumer_wait();
    schedule_.for_each_head(work, [&](const StreamedTiles& run) {
      for (auto i : range(run.count).unroll(1)) {
        const Index stage = shared.ring.consumer_wait();
        // The compiler would keep the descriptors of what is held in registers. A shuffle hides that they never change.
        const Index own{shuffle(UInt32{me.number}, 0) & 1U};
        const auto start_product = [&](int which) {
          const auto product = partition_fragment_C(across, {wgmma_rows, tile_columns_});
          const ThrMma mine = across.get_slice(me.thread);
          wgmma_fence();
          gemm(across, product,
               mine.partition_A(local_tile(shared.held[which](_, _, 0), {wgmma_rows, size_}, {own, 0})),
               mine.partition_B(shared.streamed[which](_, _, stage)), {.accumulate = false});
          wgmma_commit();
          return product;
        };
        const auto start_gradient = [&](int which, const Tensor<T>& factor) {
          wgmma_fence();
          gemm(along, sums[which], factor,
               along.get_slice(me.thread).partition_B(select(shared.streamed[which](_, _, stage), {1, 0})));
          wgmma_commit();
        };
        const BackwardStep<T> step{operands_, schedule_, work, row,
                                   own_statistics.value_or(shared.statistics(_, _, stage))};
        const auto weights = make_fragment_A<T>(tile_columns_);
        const auto score_gradients = make_fragment_A<T>(tile_columns_);

        const auto scores = start_product(0);
        const auto weight_gradients = start_product(1);
        wgmma_wait(1);
        step.weigh(scores, run, i, weights);
        wgmma_wait(0);
        step.differentiate(scores, weight_gradients, score_gradients);
        if (query_share) query_share->publish(score_gradients);
        if (side_ == Side::Keys) start_gradient(1, weights);
        const std::optional share =
            query_share ? std::optional{query_share->start(shared.held[0](_, _, 0))} : std::nullopt;
        start_gradient(0, score_gradients);
        if (share) {
          wgmma_wait(1);
          query_sums_->add(*share, query_share->buffers, me.warp, work.sequence, run.query_head, run.tiles[i].first);
        }
        wgmma_wait(0);
        shared.ring.consumer_release();
      }
    });

    const auto buffers = stores_.front().allocate(roles_.consumer_warps())(_, _, me.warp);
    const RowSpan& rows = work.own();
    for (std::size_t which = 0; which < stores_.size(); ++which) {
      stores_[which].store([&](int i) { return Value<T>{sums[which](i) * operands_.factor_of(which)}; }, buffers,
                           {.corner = {rows.first + first_row, 0, work.head, rows.batch},
                            .end_row = has_lengths(side_) ? std::optional{rows.first + rows.length} : std::nullopt});
    }
    stores_.front().drain();
  }

  /// A consumer's share of one step's dQ. It needs the score gradients of both consumers, so they pass through shared
  /// memory. Two buffers take turns, so one barrier in each step is enough.
  class QueryShare {
   public:
    QueryShare(const HopperBackward& kernel, const Consumer& me)
        : buffers(QuerySums<T>::allocate()),
          me_(me),
          share_(kernel.query_sums_->share_of(me.number)),
          gradients_(Shared::tiles({tile_rows, kernel.tile_columns_, 2})) {}

    /// Writes this warp's rows of the score gradients to shared memory.
    void publish(const Tensor<T>& score_gradients) {
      turn_ ^= 1;
      const TiledMma warp = make_tiled_mma(make_mma_atom<T>(), {}, {rows_per_warp, 16, _});
      const TiledCopy how = make_tiled_copy_A(make_copy_atom<T>(StMatrix{}), warp);
      const ThrCopy mine = how.get_slice(lane_idx());
      copy(how, mine.retile(score_gradients),
           mine.partition_D(local_tile(present(), {rows_per_warp, _}, {me_.warp, 0})));
      fence_proxy_async();
    }

    /// Waits for all rows, and starts the product with `keys`.
    [[nodiscard]] Tensor<float> start(const Tensor<T>& keys) const {
      constexpr int side = QuerySums<T>::side;
      const TiledMma mma = make_tiled_mma(make_wgmma_atom<T>(side));
      const ThrMma mine = mma.get_slice(me_.thread);
      const auto product = partition_fragment_C(mma, {side, side});
      NamedBarrier{1, consumers * warpgroup_size}.sync();
      wgmma_fence();
      gemm(mma, product, mine.partition_A(local_tile(select(present(), {1, 0}), {side, _}, {share_.first, 0})),
           mine.partition_B(local_tile(select(keys, {1, 0}), {side, _}, {share_.second, 0})), {.accumulate = false});
      wgmma_commit();
      return product;
    }

    Tensor<float> buffers;

   private:
    [[nodiscard]] Tensor<T> present() const { return gradients_(_, _, Index{turn_ & 1}); }

    Consumer me_;
    std::pair<Index, Index> share_;
    Tensor<T> gradients_;
    Var<int> turn_;
  };

  const BackwardOperands<T>& operands_;
  const QueryStatistics& statistics_;
  const QuerySums<T>* query_sums_;
  int size_;
  Side side_;
  int tile_columns_;
  int producer_registers_;
  WarpRoles roles_{consumers};
  BackwardSchedule schedule_;
  SequenceLoads<T> load_held_;
  SequenceLoads<T> load_streamed_;
  TmaCopy<float> load_statistics_;
  std::vector<AccumulatorStore<T>> stores_;
};

/// Launches all kernels of the backward pass on Hopper.
template <AttentionElement T>
void launch_hopper_backward(const BackwardOperands<T>& operands, const AttentionBackwardConfig& config) {
  const QueryStatistics statistics{operands.scores.sequences, size<2>(operands.o),
                                   HopperBackward<T>::tile_columns(config, Side::Keys)};
  if (!config.one_pass) {
    statistics.compute(operands, true);
    for (const Side side : {Side::Keys, Side::Queries}) HopperBackward{operands, statistics, config, side}.launch();
    return;
  }
  const QuerySums<T> query_sums{operands, statistics};
  statistics.compute(operands, true, query_sums.all());
  HopperBackward{operands, statistics, config, Side::Keys, &query_sums}.launch();
  query_sums.finish();
}

}  // namespace cutejit::kernels

// The GEMM for Hopper: persistent and warp-specialised. One thread feeds a ring of stages by TMA, and the consumer
// warpgroups multiply. TMA fills and clips at ragged edges, so the main loop has no predicates.
#pragma once

#include "kernels/gemm_writer.hpp"

namespace cutejit::detail::ready {

template <class T, class C>
class HopperGemm {
 public:
  HopperGemm(const GemmOperands<T, C>& operands, const kernels::GemmConfig& config)
      : operands_(operands),
        config_(config),
        memory_(config),
        tile_k_(config.tile_k_bytes / static_cast<int>(sizeof(T))),
        width_(config.tile_n / static_cast<int>(operands.b.size())),
        rows_(consumer_rows(config)),
        k_tiles_(max(ceil_div(size<1>(operands.a), tile_k_ * config.split_k), 1)),
        tiles_m_(round_up(ceil_div(size<0>(operands.c), config.tile_m), config.cluster_m)),
        // Blocks that split K take neighbouring rows of the schedule, and one tile each.
        tiles_(tiles_m_ * size<2>(operands.c) * config.split_k, ceil_div(size<1>(operands.c), width_),
               {.cluster = {config.cluster_m * config.split_k, config.cluster_n},
                .group = config.group,
                .blocks_per_sm = config.split_k > 1 ? 1 << 24 : 1}),
        load_a_(make_tma_copy(operands.a, a_layout({config.tile_m, tile_k_}), Multicast{config.cluster_n, 1})) {
    for (const Tensor<T>& b : operands.b)
      load_b_.push_back(make_tma_copy(b, b_layout({width_, tile_k_}), Multicast{config.cluster_m, 0}));
    if (config.aligned) store_.emplace(operands.c, width_, memory_.store_buffers);
  }

  void run() const {
    const int threads = (1 + config_.consumers) * warpgroup;
    launch_early({.grid = tiles_.grid(), .block = threads, .cluster = tiles_.cluster(), .min_blocks = 1}, [&] {
      if_(thread_idx().x == 32, [&] {
        load_a_.prefetch_descriptor();
        for (const TmaCopy<T>& load : load_b_) load.prefetch_descriptor();
        if (store_) store_->prefetch_descriptors();
      });
      const auto a = make_smem_tensor<T>(a_layout({config_.tile_m, tile_k_, memory_.stages}));
      const auto b = make_smem_tensor<T>(b_layout({config_.tile_n, tile_k_, memory_.stages}));
      std::optional<OrderedPipeline> turns;
      if (config_.pingpong) turns.emplace(2, warpgroup);
      TmaLoadPipeline pipeline{
          {.consumer_threads = config_.tile_m / rows_ * warpgroup, .multicast = config_.split_k == 1}, a, b};
      await_inputs();
      const Index role = warpgroup_idx();
      if_(role == 0, [&] {
        become_producer(config_.consumers);
        const Condition first_warp = warp_idx() == 0;
        if_(first_warp && elect_one(), [&] { produce(a, b, pipeline); });
        if (config_.split_k > 1) cluster_sync();
      }).else_([&] {
        become_consumer(config_.consumers);
        consume(a, b, pipeline, turns, role - 1);
      });
      // The other block may still be signalling this one's barriers.
      if (config_.cluster_m * config_.cluster_n > 1) cluster_sync();
    });
  }

 private:
  struct Span {
    Index start;
    Index overlap;  ///< With the tile before.
  };

  struct Work {
    Span rows;
    Span columns;
    Index batch;
    Index first_k;
  };

  /// What a consumer's main loop works with.
  struct Multiplication {
    TiledMma mma;
    Tensor<float> sums;
    Tensor<T> a;
    Tensor<T> b;
    TmaLoadPipeline& pipeline;
    const TileWriter<T, C>& writer;
  };

  [[nodiscard]] ComposedLayout a_layout(const Shape& shape) const { return swizzled<T>(major_of(operands_.a), shape); }
  [[nodiscard]] ComposedLayout b_layout(const Shape& shape) const {
    const Major major = major_of(operands_.b.front());
    return swizzled<T>(major, shape, major == Major::K ? tile_k_ : width_);
  }

  /// TMA fills zeros several times more slowly than it loads. So a tile that would reach past the end of `mode` moves
  /// back, by a multiple of `unit`.
  [[nodiscard]] Span span_of(const Index& tile, int length, int mode, int unit) const {
    const Index start = tile * length;
    const Index beyond = max(start + length - size(operands_.c.shape()[mode]), 0);
    const Index overlap = store_ ? min(beyond, start) / unit * unit : 0;
    return {max(start - overlap, 0), overlap};
  }

  [[nodiscard]] Work work_of(const TileCoord& tile) const {
    const Index row = tile.m / config_.split_k;
    const bool batched = !size<2>(operands_.c).is(1);
    return {span_of(batched ? row % tiles_m_ : row, config_.tile_m, 0, overlap_rows),
            span_of(tile.n, width_, 1, overlap_columns), batched ? row / tiles_m_ : 0,
            tile.m % config_.split_k * k_tiles_};
  }

  void produce(const Tensor<T>& a, const Tensor<T>& b, TmaLoadPipeline& pipeline) const {
    for (auto tile : tiles_) {
      const Work work = work_of(tile);
      for (auto k : range(work.first_k, work.first_k + k_tiles_).unroll(1)) {
        const auto [stage, barrier] = pipeline.producer_acquire();
        const auto load = [&, barrier = barrier](const TmaCopy<T>& tma, const Index& row, const Tensor<T>& to) {
          const auto rest = domain_offset({row, 0}, tma.coordinates()(_, _, work.batch));
          copy(tma.with(barrier), local_tile(rest, product_each(to.shape()), {0, k}), to);
        };
        load(load_a_, work.rows.start, a(_, _, stage));
        for (std::size_t part = 0; part < load_b_.size(); ++part)
          load(load_b_[part], work.columns.start, local_tile(b(_, _, stage), {width_, tile_k_}, {part, 0}));
      }
    }
  }

  void consume(const Tensor<T>& shared_a, const Tensor<T>& shared_b, TmaLoadPipeline& pipeline,
               std::optional<OrderedPipeline>& turns, const Index& consumer) const {
    const TiledMma mma = make_tiled_mma(make_wgmma_atom<T>(config_.tile_n));
    const ThrMma mine = mma.get_slice(thread_idx().x % warpgroup);
    const Index share = turns ? 0 : consumer;
    const auto a = mine.partition_A(local_tile(shared_a, {rows_, tile_k_}, {share, 0}));  // (V,M,K,stage)
    const auto b = mine.partition_B(shared_b);                                            // (V,N,K,stage)
    const auto sums = partition_fragment_C(mma, {rows_, config_.tile_n});
    const Index warp = warp_idx() - 4;
    TileWriter<T, C> writer{operands_, config_, store_, warp};
    const Multiplication product{mma, sums, a, b, pipeline, writer};
    Var<int> turn;
    for (auto tile : tiles_) {
      if (turns) {
        turn ^= 1;
        if_(turn == consumer, [&] {
          pipeline.consumer_skip(k_tiles_);
          continue_();
        });
        turns->wait(consumer);
      }
      const auto pass_turn = [&] { turns ? turns->arrive(consumer) : void(); };
      sums_in_steps(config_, sizeof(T)) ? multiply_in_steps(product, pass_turn) : multiply(product, pass_turn);
      const Condition is_mine = config_.split_k == 1 ? Condition{true} : gather(sums, warp);
      const auto [rows, columns, batch, first_k] = work_of(tile);
      const Index row = share * rows_ + warp % 4 * 16;
      const WarpPlace place{{rows.start + row, columns.start, batch}, rows.overlap - row, columns.overlap};
      if_(is_mine, [&] { writer.write(sums, place); });
    }
    writer.finish();
  }

  void multiply(const Multiplication& product, const std::function<void()>& all_started) const {
    const auto& [mma, sums, a, b, pipeline, writer] = product;
    const bool trims = config_.trim_k && config_.split_k == 1;
    const Index steps = trims ? max(size<1>(operands_.a) / tile_k_, 1) : k_tiles_;
    // The first step stands apart, so that the assembler sees that the last tile's sums are dead, and reuses their
    // registers.
    const auto start_step = [&](bool accumulate) {
      const Index stage = product.pipeline.consumer_wait();
      wgmma_fence();
      gemm(product.mma, product.sums, product.a(_, _, _, stage), product.b(_, _, _, stage), {.accumulate = accumulate});
      wgmma_commit();
    };
    start_step(false);
    writer.send_held(0, steps);
    for (auto k : range(1, steps).unroll(1)) {
      start_step(true);
      wgmma_wait(1);  // This step stays in flight, and the one before is done with its stage.
      pipeline.consumer_release();
      writer.send_held(k, steps);
    }
    const Condition has_tail = trims ? steps < k_tiles_ : Condition{false};
    if_(has_tail, [&] {
      const Index stage = product.pipeline.consumer_wait();
      for (auto slice : range(ceil_div(size<1>(operands_.a) % tile_k_, tile_k_ / size<2>(product.a))).unroll(1)) {
        wgmma_fence();
        gemm(product.mma, product.sums, product.a(_, _, slice, stage), product.b(_, _, slice, stage));
        wgmma_commit();
      }
    });
    all_started();
    wgmma_wait(0);
    pipeline.consumer_release();
    if_(has_tail, [&] { product.pipeline.consumer_release(); });
  }

  void multiply_in_steps(const Multiplication& product, const std::function<void()>& all_started) const {
    const auto& [mma, sums, a, b, pipeline, writer] = product;
    const auto step = partition_fragment_C(mma, {64, config_.tile_n});
    clear(sums);
    for (auto k : range(k_tiles_).unroll(1)) {
      const Index stage = pipeline.consumer_wait();
      for (int m = 0; m < rows_ / 64; ++m) {
        wgmma_fence();
        gemm(mma, step, local_tile(a(_, _, _, stage), {_, 1, _}, {0, m, 0}), b(_, _, _, stage), {.accumulate = false});
        wgmma_commit();
        if (m == 0) writer.send_held(k, k_tiles_);
        wgmma_wait(0);
        if (m + 1 == rows_ / 64) pipeline.consumer_release();
        sums(_, m, 0) += step(_, 0, 0);
      }
    }
    all_started();
  }

  /// Each warp's rows belong to one of the blocks that split K. Returns whether that is this one, with their total.
  [[nodiscard]] Condition gather(const Tensor<float>& sums, const Index& warp) const {
    const int blocks = config_.split_k;
    const Layout layout =
        make_ordered_layout({{4, size(sums) / 4}, 32, blocks, 4 * config_.consumers / blocks}, {{0, 2}, 1, 3, 4});
    const auto inbox = make_smem_tensor<float>(layout)(_, lane_idx(), _, warp / blocks);
    const Index block = block_rank_in_cluster();
    copy(sums, make_tensor(map_shared_rank(inbox.data(), warp % blocks), inbox.layout())(_, block));
    cluster_sync();
    const Condition is_mine = warp % blocks == block;
    if_(is_mine, [&] {
      const auto total = make_tensor(sums.data(), make_layout(inbox(_, 0).shape()));
      copy(inbox(_, 0), total);
      for (int sender = 1; sender < blocks; ++sender) total += inbox(_, sender);
    });
    return is_mine;
  }

  const GemmOperands<T, C>& operands_;
  kernels::GemmConfig config_;
  GemmMemory memory_;
  int tile_k_;
  int width_;  ///< Of a tile of C.
  int rows_;   ///< Of each consumer.
  Index k_tiles_;
  Index tiles_m_;
  PersistentTileScheduler tiles_;
  TmaCopy<T> load_a_;
  std::vector<TmaCopy<T>> load_b_;
  std::optional<WarpStore<C>> store_;
};

}  // namespace cutejit::detail::ready

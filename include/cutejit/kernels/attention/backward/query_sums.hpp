// The gradient of Q in one pass on Hopper: each block of keys adds its share to sums in scratch memory, and a last
// kernel rounds those.
#pragma once

#include <cutejit/blocks/accumulator_store.hpp>
#include <cutejit/kernels/attention/backward/statistics.hpp>

namespace cutejit::kernels {

/// The sums of dQ in scratch memory. The two consumers each have 64 by 64 of a tile of dQ: two tiles of queries if the
/// head size is 64, and else two halves of the size. The sums lie in the order of the accumulators, so a warp's are one
/// stretch of memory.
template <AttentionElement T>
class QuerySums {
 public:
  /// The side of a consumer's share.
  static constexpr int side = 64;

  /// Allocates the sums, in the host part. It keeps references to `operands` and `statistics`.
  QuerySums(const BackwardOperands<T>& operands, const QueryStatistics& statistics)
      : operands_(operands),
        tiles_(statistics.tiles()),
        splits_queries_(size<0>(statistics.all()).is(2 * side)),
        all_(select(make_scratch<float>({size<2>(operands.o), tiles_.count(), warps * per_warp}), {2, 1, 0})),
        add_(make_tma_copy(
            make_tensor(all_.data(), make_layout({line, warps * per_warp / line, size<1>(all_), size<2>(all_)})),
            buffer_layout())) {}

  /// All sums, as (sums of a tile, tiles, heads). `QueryStatistics::compute` clears them.
  [[nodiscard]] const Tensor<float>& all() const { return all_; }

  /// Which 64 queries of a tile a consumer has, and which 64 columns.
  [[nodiscard]] std::pair<Index, Index> share_of(const Index& consumer) const {
    return {splits_queries_ ? consumer : 0, splits_queries_ ? 0 : consumer};
  }

  /// In the kernel: allocates the shared memory through which the warps add.
  [[nodiscard]] static Tensor<float> allocate() { return make_smem_tensor<float>(make_layout({per_warp, warps})); }

  /// Starts adding a warp's accumulators to the tile that begins at `query`. The whole warp calls it.
  void add(const Tensor<float>& sums, const Tensor<float>& buffers, const Index& warp, const Sequence& sequence,
           const Index& head, const Index& query) const {
    drain();
    copy(sums, own_of(buffers(_, warp)));
    fence_proxy_async();
    sync_warp();
    if_(elect_one(), [&] {
      const auto tile = add_.coordinates()(_, _, tiles_.number_of(sequence.number, query), head);
      // Under a mask, a tile may lie beyond the sequence's end, where the next sequence's sums are.
      if_(query < sequence.queries.length, [&] {
        copy(add_.with(Reduction::Add), make_tensor(buffers(_, warp).data(), buffer_layout()),
             local_tile(tile, buffer_layout().shape(), {0, warp}));
      });
      tma_store_commit();
    });
  }

  /// Waits until this warp's buffer is free.
  static void drain() {
    tma_store_wait_read(0);
    sync_warp();
  }

  /// Launches the kernel that scales and rounds the sums, and stores them.
  void finish() const {
    const AccumulatorStore<T> store{operands_.gradients.q, {.width = side}};
    const SequenceTable& table = operands_.scores.sequences;
    launch_early({.grid = size<1>(all_) * size<2>(all_), .block = warps * warp_size}, [&] {
      const Index tile = block_idx().x % size<1>(all_);
      const Index head = block_idx().x / size<1>(all_);
      const auto buffers = store.allocate(warps);
      await_inputs();
      const SequenceTile place = tiles_[tile];
      const RowSpan rows = table[place.sequence].queries;
      const auto sums = make_fragment<float>(per_warp / warp_size);
      copy(own_of(local_tile(all_(_, tile, head), per_warp, warp_idx())), sums);
      const auto [queries, columns] = share_of(warp_idx() / warps_per_warpgroup);
      const Index row = place.first + queries * side + warp_idx() % warps_per_warpgroup * rows_per_warp;
      store.store([&](int i) { return Value<T>{sums(i) * operands_.scores.scale}; }, buffers(_, _, warp_idx()),
                  {.corner = {rows.first + row, columns * side, head, rows.batch},
                   .end_row = table.given().query_starts ? std::optional{rows.first + rows.length} : std::nullopt});
      store.drain();
    });
  }

 private:
  static constexpr int warps = 2 * warps_per_warpgroup;
  static constexpr int per_warp = rows_per_warp * side;
  static constexpr int line = 256;  ///< The longest side of a TMA box.

  static Layout buffer_layout() { return make_layout({line, per_warp / line}); }

  /// This thread's places among a warp's sums. Neighbouring lanes have neighbouring vectors.
  static Tensor<float> own_of(const Tensor<float>& sums) {
    constexpr int vector = vector_bytes / sizeof(float);
    return make_tensor(sums.data(), make_layout({vector, warp_size, per_warp / (vector * warp_size)}))(_, lane_idx(),
                                                                                                       _);
  }

  const BackwardOperands<T>& operands_;
  const SequenceTiles& tiles_;
  bool splits_queries_;
  Tensor<float> all_;
  TmaCopy<float> add_;
};

}  // namespace cutejit::kernels

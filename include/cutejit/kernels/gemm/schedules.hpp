// The schedules of the GEMMs: which block computes which tile, and which part of its K.
#pragma once

#include <cutejit/blocks/grouped_scheduler.hpp>
#include <cutejit/blocks/split_scheduler.hpp>
#include <cutejit/kernels/gemm/work.hpp>

namespace cutejit::kernels {

/// The GemmSchedule for matrices whose sizes the host knows. The batches lie one below the other.
class DenseSchedule {
 public:
  /// Plans the tiles, in the host part. `shape` is that of C, as (M,N,batches).
  DenseSchedule(const Shape& shape, const Index& k, const GemmTiling& tiling)
      : shape_(shape),
        tiling_(tiling),
        steps_(max(ceil_div(k, tiling.depth * tiling.cluster_split), 1)),
        tiles_m_(round_up(ceil_div(size<0>(shape), tiling.rows), tiling.order.cluster.x)),
        tiles_(tiles_m_ * size<2>(shape) * tiling.cluster_split, ceil_div(size<1>(shape), tiling.columns), steps_,
               tiling.split_waves, order_of(tiling)) {}

  /// The grid of a persistent kernel.
  [[nodiscard]] Dim3 grid() const { return tiles_.grid(); }
  /// The cluster of a persistent kernel.
  [[nodiscard]] Dim3 cluster() const { return tiles_.cluster(); }
  /// The blocks of a kernel that is not persistent.
  [[nodiscard]] Index most() const { return tiles_.count(); }

  /// Traces a loop over this block's work.
  void for_each(const WorkFunction& function) const {
    for (auto tile : tiles_) function(work_of(tile));
  }
  /// Traces the work that has this number.
  void for_one(const Index& number, const WorkFunction& function) const { function(work_of(tiles_.tile(number))); }

  /// The tiles whose K is cut into parts.
  [[nodiscard]] Index cut_tiles() const { return tiles_.cut_tiles(); }
  /// The number of parts of each tile that is cut.
  [[nodiscard]] Index parts() const { return tiles_.parts(); }
  /// The whole of the cut tile that has this slot.
  [[nodiscard]] GemmWork cut_tile(const Index& slot) const {
    return work_of({tiles_.cut_tile(slot), 0, steps_, false, slot, 0});
  }

 private:
  /// Blocks that split K in a cluster take neighbouring rows of the schedule. They meet at a barrier of the cluster
  /// only once, so each takes one tile, and the grid is as large as that needs.
  static TileSchedulerConfig order_of(const GemmTiling& tiling) {
    constexpr int without_limit = 1 << 24;
    if (tiling.cluster_split == 1) return tiling.order;
    return {.cluster = tiling.cluster_split, .group = tiling.order.group, .blocks_per_sm = without_limit};
  }

  /// TMA fills zeros several times more slowly than it loads. So a tile that would reach past `extent` moves back, by a
  /// multiple of `unit`.
  static TileSpan span_of(const Index& tile, int length, const Index& extent, int unit) {
    const Index start = tile * length;
    if (unit == 0) return {start};
    const Index overlap = min(max(start + length - extent, 0), start) / unit * unit;
    return {max(start - overlap, 0), overlap};
  }

  [[nodiscard]] GemmWork work_of(const SplitTile& tile) const {
    const Index row = tile.m / tiling_.cluster_split;
    const bool batched = !size<2>(shape_).is(1);
    return {.rows = span_of(batched ? row % tiles_m_ : row, tiling_.rows, size<0>(shape_), tiling_.row_unit),
            .columns = span_of(tile.n, tiling_.columns, size<1>(shape_), tiling_.column_unit),
            .batch = batched ? row / tiles_m_ : 0,
            .first_step = tile.first_step + tile.m % tiling_.cluster_split * steps_,
            .steps = tile.steps,
            .is_part = tile.is_part,
            .slot = tile.slot,
            .part = tile.part};
  }

  Shape shape_;
  GemmTiling tiling_;
  Index steps_;    ///< The steps of each block that takes a whole tile.
  Index tiles_m_;  ///< The rows of tiles in each batch.
  SplitTileScheduler tiles_;
};

/// The GemmSchedule for groups of rows, each with a matrix B of its own. A group's number is the `batch` of its work,
/// so A and C have a stride of 0 in their last mode.
class GroupedSchedule {
 public:
  /// `shape` is that of C, as (M,N,groups). It launches the kernel of a GroupedTileScheduler. If `transposed`, the
  /// tiling and the work are those of C^T.
  GroupedSchedule(const Tensor<const std::int32_t>& sizes, const Shape& shape, const Index& k, const GemmTiling& tiling,
                  bool transposed = false)
      : transposed_(transposed),
        width_(transposed ? tiling.rows : tiling.columns),
        steps_(max(ceil_div(k, tiling.depth), 1)),
        tiles_(sizes, size<0>(shape), transposed ? tiling.columns : tiling.rows, ceil_div(size<1>(shape), width_),
               tiling.order) {}

  /// The grid of a persistent kernel.
  [[nodiscard]] Dim3 grid() const { return tiles_.grid(); }
  /// The cluster of a persistent kernel.
  [[nodiscard]] Dim3 cluster() const { return tiles_.cluster(); }
  /// The blocks of a kernel that is not persistent. Some may find no work.
  [[nodiscard]] Index most() const { return tiles_.most(); }
  /// In a kernel: the rows of all groups.
  [[nodiscard]] Index used_rows() const { return tiles_.used_rows(); }

  /// Traces a loop over this block's work.
  void for_each(const WorkFunction& function) const {
    for (auto tile : tiles_) function(work_of(tile));
  }
  /// Traces the work that has this number, if there is such.
  void for_one(const Index& number, const WorkFunction& function) const {
    if_(number < tiles_.count(), [&] { function(work_of(tiles_.tile(number))); });
  }

 private:
  [[nodiscard]] GemmWork work_of(const GroupedTile& tile) const {
    return {.rows = {transposed_ ? tile.n * width_ : tile.first_row},
            .columns = {transposed_ ? tile.first_row : tile.n * width_},
            .batch = tile.group,
            .first_step = 0,
            .steps = steps_,
            .group_end = tile.end_row};
  }

  bool transposed_;
  int width_;  ///< The length of a tile along N.
  Index steps_;
  GroupedTileScheduler tiles_;
};

}  // namespace cutejit::kernels

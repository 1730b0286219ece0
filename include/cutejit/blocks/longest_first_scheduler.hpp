// A scheduler for tiles whose work grows with their row, as it does under a causal mask.
#pragma once

#include <cutejit/cutejit.hpp>

namespace cutejit {

/// A TileScheduler that goes through one column after another, and hands out pairs: the longest tile of a column with
/// the shortest, the second longest with the second shortest, and so on. A middle tile goes with that of the next
/// column. So all pairs take equally long. Where each tile can have an SM to itself, there are no pairs.
class LongestFirstTileScheduler {
 public:
  /// Schedules `tiles_m` by `tiles_n` tiles, in the host part. The last of the `tiles_m` rows has the most work. The
  /// grid has at most one block for each SM.
  LongestFirstTileScheduler(const Index& tiles_m, const Index& tiles_n, const Where& where = Where::current())
      : tiles_m_(max(tiles_m, 1)),
        tiles_(tiles_m * tiles_n),
        is_paired_(select(tiles_m > 1 && tiles_ > sm_count(), 1, 0)),
        blocks_(min((tiles_ + is_paired_) >> is_paired_, sm_count())) {
    detail::at(where);
    require(tiles_m >= 0 && tiles_n >= 0 && tiles_ <= most_tiles,
            "this scheduler hands out 0 to 2^30 tiles, not {} by {}.", tiles_m, tiles_n);
  }

  /// The grid to launch with. It is empty if there are no tiles.
  [[nodiscard]] Dim3 grid() const { return blocks_; }
  /// The cluster to launch with, which is a single block.
  [[nodiscard]] static Dim3 cluster() { return {}; }

  /// What `begin` returns. Only a range-based `for` should use it.
  using Iterator = detail::TileIterator<LongestFirstTileScheduler>;

  /// Opens a run-time loop over this block's tiles.
  [[nodiscard]] Iterator begin(const Where& where = Where::current()) const {
    require(grid_dim().x == blocks_, "this kernel must be launched with the scheduler's grid().");
    return {*this, {detail::ref_of(Index{0}), detail::ref_of(bounded(tiles_)), detail::ref_of(Index{1})}, where};
  }
  /// Ends the loop that `begin` opens.
  [[nodiscard]] static detail::LoopEnd end() { return {}; }

 private:
  friend Iterator;

  static constexpr int most_tiles = 1 << 30;

  /// Clamps `x`, which tells the compiler that 32 bits are enough for it. A producer has few registers.
  static Index bounded(const Index& x, int least = 0) { return clamp(x, least, most_tiles); }

  /// The tile that this block takes after `taken` others. It leaves the loop if there is none.
  [[nodiscard]] TileCoord tile(const Index& taken) const {
    const UInt32 shift{bounded(is_paired_)};
    const UInt32 turn = (UInt32{taken} >> shift) * UInt32{bounded(blocks_)} + UInt32{block_idx().x};
    const Index number{(turn << shift) + (UInt32{taken} & shift)};
    if_(number >= bounded(tiles_), [] { break_(); });
    return numbered(bounded(number));
  }

  /// A column's tiles are numbered longest, shortest, second longest, and so on to the middle one. A column that starts
  /// in the middle of a pair has its middle tile first.
  [[nodiscard]] TileCoord numbered(const Index& number) const {
    const Index rows = bounded(tiles_m_, 1);
    const Index column = number / rows;
    const Index place = number % rows;
    const Index rank = select(column % 2 * (rows % 2) == 0, place, max(select(place == 0, rows, place) - 1, 0));
    return {select(rank % 2 == 0, max(rows - 1 - rank / 2, 0), rank / 2), column};
  }

  Index tiles_m_;
  Index tiles_;
  Index is_paired_;  ///< 1 if tiles are handed out in pairs, and else 0.
  Index blocks_;
};

}  // namespace cutejit

// What a GEMM's schedule hands to its main loop and its epilogue.
#pragma once

#include <cutejit/cutejit.hpp>

namespace cutejit::kernels {

/// The rows, or the columns, of a tile.
struct TileSpan {
  Index start;        ///< The first row or column that the tile computes.
  Index overlap = 0;  ///< How many at its start belong to the tile before it, and are not stored.
};

/// One tile of C, and the part of K that a block sums for it.
struct GemmWork {
  TileSpan rows;     ///< The tile's rows of C, which are rows of A too.
  TileSpan columns;  ///< The tile's columns of C, which are rows of B.
  Index batch;       ///< The last coordinate in A, B and C.
  Index first_step;  ///< Where its K starts, in steps of the main loop.
  Index steps;       ///< Its length in steps of K: at least 1.

  /// The rows from here on belong to another group, and are not stored. In a transposed GemmResult they are columns.
  std::optional<Index> group_end{};

  Condition is_part = false;  ///< Other blocks sum the rest of K, so the sums go to scratch memory and not to C.
  Index slot = 0;             ///< For a part: its tile in the scratch memory.
  Index part = 0;             ///< For a part: its number among those of its tile.
};

/// What a kernel does with each piece of work.
using WorkFunction = std::function<void(const GemmWork& work)>;

/// What hands a GEMM's work out to its blocks. It is made in the host part. A persistent kernel launches its `grid()`
/// and `cluster()`, and calls `for_each`. Any other launches `most()` blocks, and each calls `for_one` with its number.
template <class S>
concept GemmSchedule = requires(const S& schedule, const WorkFunction& function, const Index& number) {
  { schedule.grid() } -> std::same_as<Dim3>;
  { schedule.cluster() } -> std::same_as<Dim3>;
  schedule.for_each(function);
  { schedule.most() } -> std::same_as<Index>;
  schedule.for_one(number, function);
};

/// How a kernel wants C and K cut up.
struct GemmTiling {
  int rows = 0;                 ///< The rows of a tile of C.
  int columns = 0;              ///< The columns of a tile of C. A gated GEMM has twice as many columns of sums.
  int depth = 0;                ///< The elements of K in each step.
  TileSchedulerConfig order{};  ///< The clusters, and the order of their tiles.
  int cluster_split = 1;        ///< Blocks of a cluster that share a tile's K.
  int split_waves = 0;          ///< The last wave's tiles are cut along K to fill this many waves.
  int row_unit = 0;             ///< A tile at an edge may move back by multiples of this many rows. 0 is for never.
  int column_unit = 0;          ///< A tile at an edge may move back by multiples of this many columns. 0 is for never.
};

}  // namespace cutejit::kernels

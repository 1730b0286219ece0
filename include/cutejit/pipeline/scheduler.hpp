// Handing the tiles of an output out to blocks that stay resident.
#pragma once

#include <cutejit/lang/launch.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// How a TileScheduler hands out its tiles.
struct TileSchedulerConfig {
  Dim3 cluster{};  ///< A cluster's blocks take neighbouring tiles: x of them in M, and y in N.
  int group = 8;   ///< Clusters go down this many rows before the next column, to share operands in the L2 cache.
  int blocks_per_sm = 1;  ///< The grid has at most this many blocks for each SM.
};

/// The place of a block's tile. In a cluster it may lie past the last row or column, and the block still takes part.
struct TileCoord {
  Index m;  ///< The row, in tiles.
  Index n;  ///< The column, in tiles.
};

/// What hands tiles out to blocks. Make it in the host part, launch with its `grid()` and `cluster()`, and loop over
/// its tiles in the kernel: `for (auto tile : scheduler)`. A tile may say more than its TileCoord does.
template <class S>
concept TileScheduler = requires(const S& scheduler) {
  { scheduler.grid() } -> std::same_as<Dim3>;
  { scheduler.cluster() } -> std::same_as<Dim3>;
  { *scheduler.begin() } -> std::convertible_to<TileCoord>;
  scheduler.end();
};

namespace detail {

/// The SMs that clusters of `blocks` blocks can fill. A cluster lies within a group of SMs, so those of more than two
/// blocks leave about one SM in eleven unused. A persistent grid that counted on those would need a second wave.
template <class Number>
Number usable_sms(const Number& sm_count, int blocks) {
  return blocks > 2 ? sm_count * 10 / 11 : sm_count;
}

/// Numbers the tiles of clusters, so that those which run at the same time share operands in the L2 cache.
class TileOrder {
 public:
  /// Unlike `checked`, this checks nothing, so a kernel can call it too.
  TileOrder(const Index& tiles_m, const Index& tiles_n, const TileSchedulerConfig& config);
  /// Refuses a bad config, and more tiles than 31 bits can count.
  static TileOrder checked(const Index& tiles_m, const Index& tiles_n, const TileSchedulerConfig& config);

  [[nodiscard]] const Index& count() const { return count_; }
  [[nodiscard]] const Dim3& cluster() const { return config_.cluster; }
  /// How many clusters the GPU holds at once.
  [[nodiscard]] Index resident() const;
  /// The grid for this many pieces of work.
  [[nodiscard]] Dim3 grid(const Index& pieces) const;
  /// In the kernel: the numbers below `pieces` that fall to this cluster.
  [[nodiscard]] RangeBounds share_of(const Index& pieces) const;
  /// The tile of the block that has the place `block` in its cluster.
  [[nodiscard]] TileCoord tile(const Index& number, const Dim3& block) const;

 private:
  TileSchedulerConfig config_;
  Index rows_;
  Index columns_;
  Index count_;
};

/// A scheduler's run-time loop, which gives `scheduler.tile(number)` for each number.
template <class Scheduler>
class TileIterator {
 public:
  TileIterator(const Scheduler& scheduler, const RangeBounds& bounds, const Where& where)
      : scheduler_(scheduler), loop_(bounds, 1, {}, where) {}

  auto operator*() const { return scheduler_.tile(*loop_); }
  void operator++() { ++loop_; }
  bool operator!=(LoopEnd end) const { return loop_ != end; }

 private:
  const Scheduler& scheduler_;
  LoopIterator loop_;
};

}  // namespace detail

/// The simplest TileScheduler: each block takes whole tiles, in turn with the others.
class PersistentTileScheduler {
 public:
  /// Schedules `tiles_m` by `tiles_n` tiles. Call it in the host part.
  PersistentTileScheduler(const Index& tiles_m, const Index& tiles_n, const TileSchedulerConfig& config = {},
                          const Where& where = Where::current());

  /// The grid to launch with. It is empty if there are no tiles.
  [[nodiscard]] Dim3 grid() const { return grid_; }
  /// The cluster to launch with.
  [[nodiscard]] Dim3 cluster() const { return order_.cluster(); }

  /// What `begin` returns. Only a range-based `for` should use it.
  using Iterator = detail::TileIterator<PersistentTileScheduler>;

  /// Opens a run-time loop over this block's tiles.
  [[nodiscard]] Iterator begin(const Where& where = Where::current()) const;
  /// Ends the loop that `begin` opens.
  [[nodiscard]] static detail::LoopEnd end() { return {}; }

 private:
  friend Iterator;

  [[nodiscard]] TileCoord tile(const Index& number) const;

  detail::TileOrder order_;
  Dim3 grid_;
};

}  // namespace cutejit
#pragma GCC visibility pop

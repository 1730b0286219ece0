// A scheduler for rows that come in groups whose sizes only the device knows, such as the tokens of each expert.
#pragma once

#include <cutejit/blocks/early_launch.hpp>

namespace cutejit {

/// A tile of one group. Its `m` counts the tiles of all groups.
struct GroupedTile : TileCoord {
  Index group;      ///< The number of its group.
  Index first_row;  ///< The tile's first row, counted through all groups.
  Index end_row;    ///< Just past the last row of its group.
};

/// A TileScheduler whose tiles never span two groups. The groups follow each other from row 0, and may be empty.
class GroupedTileScheduler {
 public:
  /// Launches a small kernel that lists the tiles, each of `tile_rows` rows. That kernel stops, as a `require` does, if
  /// a size is negative or all together are more than `rows`. A cluster may have several blocks only along y.
  GroupedTileScheduler(const Tensor<const std::int32_t>& sizes, const Index& rows, int tile_rows, const Index& tiles_n,
                       const TileSchedulerConfig& config = {}, const Where& where = Where::current())
      : config_(checked(config, tile_rows, where)),
        tiles_n_(tiles_n),
        // Each group that is not empty may end in a tile that is not full.
        most_row_tiles_(rows / tile_rows + min(size(sizes), rows)),
        largest_(detail::TileOrder::checked(most_row_tiles_, tiles_n, config)),
        grid_(largest_.grid(largest_.count())),
        table_(make_scratch<std::int32_t>({most_row_tiles_, int{Fields}})),
        totals_(make_scratch<std::int32_t>(2)) {
    require(rows <= most_rows, "groups have at most 2^31-1 rows together, not {}.", rows);
    list_tiles(sizes, rows, tile_rows);
  }

  /// The grid to launch with.
  [[nodiscard]] Dim3 grid() const { return grid_; }
  /// The cluster to launch with.
  [[nodiscard]] Dim3 cluster() const { return config_.cluster; }

  /// Opens a run-time loop over this block's tiles. In a kernel of `launch_early`, it comes after `await_inputs`.
  [[nodiscard]] detail::TileIterator<GroupedTileScheduler> begin(const Where& where = Where::current()) const {
    detail::at(where);
    return {*this, largest_.share_of(count()), detail::here()};
  }
  /// Ends the loop that `begin` opens.
  [[nodiscard]] static detail::LoopEnd end() { return {}; }

  /// In the host part: an upper bound on `count()`, whatever the groups' sizes are.
  [[nodiscard]] Index most() const { return largest_.count(); }
  /// In a kernel: the number of tiles, where the tiles of one cluster count as one.
  [[nodiscard]] Index count() const { return order().count(); }
  /// In a kernel: the rows of all groups.
  [[nodiscard]] Index used_rows() const { return natural(totals_(1)); }

  /// This block's share of the tile with this number.
  [[nodiscard]] GroupedTile tile(const Index& number) const {
    const TileCoord place = order().tile(number, block_in_cluster_idx());
    const auto field = [&](Field which) { return natural(table_(place.m, static_cast<int>(which))); };
    return {place, field(Group), field(FirstRow), field(EndRow)};
  }

 private:
  enum Field : std::uint8_t { Group, FirstRow, EndRow, Fields };
  static constexpr std::int64_t most_rows = std::numeric_limits<std::int32_t>::max();

  static TileSchedulerConfig checked(const TileSchedulerConfig& config, int tile_rows, const Where& where) {
    detail::at(where);
    if (tile_rows > 0 && config.cluster.x.is(1)) return config;
    throw TraceError("a tile of a group has at least one row, and its cluster has one block along x.", detail::here());
  }

  /// Tells the trace that a loaded number is not negative.
  static Index natural(const Int32& number) { return max(Index{number}, 0); }

  [[nodiscard]] detail::TileOrder order() const { return {natural(totals_(0)), tiles_n_, config_}; }

  void list_tiles(const Tensor<const std::int32_t>& sizes, const Index& rows, int tile_rows) const {
    constexpr int threads = 256;
    launch_early({.block = threads}, [&] {
      Var<std::int64_t> rows_so_far;
      Var<std::int64_t> tiles_so_far;
      await_inputs();
      for (auto first : range(0, size(sizes), threads).unroll(1)) {
        const Index group = first + thread_idx().x;
        const Int64 length = load_if(group < size(sizes), [&] { return sizes(group); });
        require(length >= 0, "group {} has the size {}.", group, length);
        const Int64 tiles = ceil_div(length, tile_rows);
        const auto row_sums = block_scan(length, rows_so_far, Plus{});
        const auto tile_sums = block_scan(tiles, tiles_so_far, Plus{});
        require(row_sums.total <= rows, "the sizes of the groups add up to at least {}, and there are {} rows.",
                row_sums.total, rows);
        for (auto i : range(tiles).unroll(1)) {
          const auto entry = table_(tile_sums.exclusive + i, _);
          entry(int{Group}) = group;
          entry(int{FirstRow}) = row_sums.exclusive + i * tile_rows;
          entry(int{EndRow}) = row_sums.inclusive;
        }
        rows_so_far = row_sums.total;
        tiles_so_far = tile_sums.total;
      }
      if_(thread_idx().x == 0, [&] {
        totals_(0) = tiles_so_far;
        totals_(1) = rows_so_far;
      });
    });
  }

  TileSchedulerConfig config_;
  Index tiles_n_;
  Index most_row_tiles_;
  detail::TileOrder largest_;
  Dim3 grid_;
  Tensor<std::int32_t> table_;   ///< The fields of each tile of rows.
  Tensor<std::int32_t> totals_;  ///< The tiles of rows, and the rows.
};

}  // namespace cutejit

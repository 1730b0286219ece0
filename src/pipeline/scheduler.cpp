#include <cutejit/arch/thread.hpp>
#include <cutejit/lang/math.hpp>
#include <cutejit/pipeline/scheduler.hpp>

#include "core/format.hpp"
#include "graph/emit.hpp"

namespace cutejit {
namespace detail {
namespace {

constexpr std::int64_t most_tiles = 0x7fffffff;

/// For a number that cannot exceed the count of tiles. It keeps the divisions in 32 bits.
Index bounded(const Index& value, std::int64_t least = 0) {
  return Index{assume_facts(ref_of(value), {least, most_tiles})};
}

}  // namespace

TileOrder::TileOrder(const Index& tiles_m, const Index& tiles_n, const TileSchedulerConfig& config)
    : config_(config),
      rows_(ceil_div(bounded(tiles_m), config.cluster.x)),
      columns_(ceil_div(bounded(tiles_n), config.cluster.y)),
      count_(bounded(rows_ * columns_)) {}

TileOrder TileOrder::checked(const Index& tiles_m, const Index& tiles_n, const TileSchedulerConfig& config) {
  const Dim3& cluster = config.cluster;
  if (config.group < 1 || config.blocks_per_sm < 1 || !(cluster.x > 0 && cluster.y > 0 && cluster.z == 1).is_certain())
    fail<TraceError>("a scheduler needs a positive group and blocks_per_sm, and a constant cluster of (x,y,1).");
  const auto countable = [](const Index& tiles) { return tiles >= 0 && tiles <= most_tiles; };
  const Condition few_enough = countable(tiles_m) && countable(tiles_n) && countable(tiles_m * tiles_n);
  require(ref_of(few_enough), "a scheduler hands out 0 to 2^31-1 tiles, not {} by {}.",
          {ref_of(tiles_m), ref_of(tiles_n)});
  return {tiles_m, tiles_n, config};
}

Index TileOrder::resident() const {
  const auto blocks = static_cast<int>((cluster().x * cluster().y).value());
  return max(usable_sms(sm_count(), blocks) * config_.blocks_per_sm / blocks, 1);
}

Dim3 TileOrder::grid(const Index& pieces) const { return {min(pieces, resident()) * cluster().x, cluster().y}; }

RangeBounds TileOrder::share_of(const Index& pieces) const {
  const inst::Launch launched = traced_launch();
  const Condition as_planned = Index{value_of(launched.grid[1])} == cluster().y &&
                               Index{value_of(launched.grid[2])} == 1 && launched.cluster[0] == cluster().x &&
                               launched.cluster[1] == cluster().y;
  require(ref_of(as_planned), "this kernel must be launched with the scheduler's grid() and cluster().", {},
          Requirement::OnArguments);
  return {ref_of(cluster_idx().x), ref_of(bounded(pieces)), ref_of(cluster_dim().x)};
}

TileCoord TileOrder::tile(const Index& number, const Dim3& block) const {
  // In the kernel there is at least one tile, and a group is no larger than the whole.
  const Index per_group = bounded(min(rows_, config_.group) * columns_, 1);
  const Index first_row = bounded(bounded(number) / per_group * config_.group);
  const Index height = bounded(min(rows_ - first_row, config_.group), 1);
  const Index in_group = bounded(number) % per_group;
  return {(first_row + in_group % height) * cluster().x + block.x, in_group / height * cluster().y + block.y};
}

}  // namespace detail

PersistentTileScheduler::PersistentTileScheduler(const Index& tiles_m, const Index& tiles_n,
                                                 const TileSchedulerConfig& config, const Where& where)
    : order_((detail::at(where), detail::TileOrder::checked(tiles_m, tiles_n, config))),
      grid_(order_.grid(order_.count())) {}

PersistentTileScheduler::Iterator PersistentTileScheduler::begin(const Where& where) const {
  detail::at(where);
  return {*this, order_.share_of(order_.count()), detail::here()};
}

TileCoord PersistentTileScheduler::tile(const Index& number) const {
  return order_.tile(number, block_in_cluster_idx());
}

}  // namespace cutejit

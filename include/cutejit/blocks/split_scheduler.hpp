// A scheduler that keeps all SMs busy in the last wave, by cutting its tiles along K.
#pragma once

#include <cutejit/cutejit.hpp>

namespace cutejit {

/// Which tiles are cut, and how. `Number` is `Index` in a trace, and an integer in a model of the time.
template <class Number>
struct SplitPlan {
  /// A part is at least this many steps long, since each costs a store and a load of the whole tile.
  static constexpr int least_steps = 4;

  /// `tiles` of `steps` steps each go to `resident` workers. The tiles of the last wave are cut into as many parts as
  /// fill `waves` waves. With 0 waves, none is cut.
  SplitPlan(const Number& tiles, const Number& steps, const Number& resident, int waves)
      : part_steps(waves == 0 ? steps : steps_of_part(tiles % resident, steps, resident * waves)),
        parts(waves == 0 ? Number{1} : pieces_of(steps, part_steps)),
        cut(waves == 0 ? Number{0} : Number{tiles % resident * least_of(parts - 1, 1)}),
        whole(tiles - cut) {}

  /// The whole tiles and the parts together.
  [[nodiscard]] Number pieces() const { return whole + cut * parts; }

  Number part_steps;  ///< The steps of each part but the last, which may have fewer.
  Number parts;       ///< The parts of each tile that is cut.
  Number cut;         ///< The tiles that are cut.
  Number whole;       ///< The tiles that are not cut.

 private:
  /// `whole / length`, rounded up. A model makes thousands of plans for each shape, and on native integers `ceil_div`
  /// checks too much for that.
  static Number pieces_of(const Number& whole, const Number& length) { return (whole + length - 1) / length; }
  static Number least_of(const Number& a, const Number& b) {
    if constexpr (std::integral<Number>) {
      return std::min(a, b);
    } else {
      return cutejit::min(a, b);
    }
  }
  static Number positive(const Number& x) {
    if constexpr (std::integral<Number>) {
      return std::max<Number>(x, 1);
    } else {
      return cutejit::max(x, 1);
    }
  }
  static Number steps_of_part(const Number& tiles, const Number& steps, const Number& places) {
    return positive(pieces_of(steps, positive(least_of(places / positive(tiles), steps / least_steps))));
  }
};

/// A tile, or one part of its K.
struct SplitTile : TileCoord {
  Index first_step;   ///< The step of K at which it starts.
  Index steps;        ///< Its length in steps of K: at least 1.
  Condition is_part;  ///< Whether it is a part, whose sums must be added to those of the tile's other parts.
  Index slot;         ///< For a part: the number of its tile, below `cut_tiles()`.
  Index part;         ///< For a part: its number, below `parts()`.
};

/// A TileScheduler whose blocks first take whole tiles, and then the parts of the tiles that are left over. The kernel
/// stores the sums of each part, and a second kernel adds them in order, so the result is the same on every run.
///
/// All tiles are cut at the same places. So the blocks that run together are at the same K, and share operands in the
/// L2 cache; that is lost if the steps are dealt out evenly across the borders of tiles.
class SplitTileScheduler {
 public:
  /// Schedules `tiles_m` by `tiles_n` tiles, in the host part. Each has `steps` steps along K, at least 1. The tiles of
  /// the last wave are cut into as many parts as fill `waves` waves; with 0, none is cut.
  SplitTileScheduler(const Index& tiles_m, const Index& tiles_n, const Index& steps, int waves,
                     const TileSchedulerConfig& config = {}, const Where& where = Where::current())
      : order_((detail::at(where), detail::TileOrder::checked(tiles_m, tiles_n, config))),
        steps_(max(steps, 1)),
        plan_(order_.count(), steps_, order_.resident(), checked(waves)),
        grid_(order_.grid(count())) {}

  /// The grid to launch with. It is empty if there are no tiles.
  [[nodiscard]] Dim3 grid() const { return grid_; }
  /// The cluster to launch with.
  [[nodiscard]] Dim3 cluster() const { return order_.cluster(); }

  /// Opens a run-time loop over this block's tiles and parts.
  [[nodiscard]] detail::TileIterator<SplitTileScheduler> begin(const Where& where = Where::current()) const {
    detail::at(where);
    return {*this, order_.share_of(count()), detail::here()};
  }
  /// Ends the loop that `begin` opens.
  [[nodiscard]] static detail::LoopEnd end() { return {}; }

  /// The tiles and parts of all clusters. A kernel that has no loop launches this many clusters, and calls `tile`.
  [[nodiscard]] Index count() const { return plan_.pieces(); }

  /// This block's share of the tile or part with this number.
  [[nodiscard]] SplitTile tile(const Index& number) const {
    const Dim3 block = block_in_cluster_idx();
    if (plan_.cut.is(0)) return {order_.tile(number, block), 0, steps_, false, 0, 0};
    const Condition is_part = number >= plan_.whole;
    const Index among_parts = small(number - plan_.whole);
    const Index cut = max(small(plan_.cut), 1);
    const Index part = among_parts / cut;
    const Index first_step = part * plan_.part_steps;
    return {order_.tile(min(number, plan_.whole) + among_parts % cut, block),
            first_step,
            max(select(is_part, min(plan_.part_steps, steps_ - first_step), steps_), 1),
            is_part,
            among_parts % cut * cluster_blocks() + block.x + block.y * cluster().x,
            part};
  }

  /// How many blocks' tiles are cut. It may be 0.
  [[nodiscard]] Index cut_tiles() const { return plan_.cut * cluster_blocks(); }
  /// The number of parts of each tile that is cut.
  [[nodiscard]] Index parts() const { return plan_.parts; }
  /// For the kernel that adds the parts: the tile that has this slot.
  [[nodiscard]] TileCoord cut_tile(const Index& slot) const {
    const Index block = slot % cluster_blocks();
    return order_.tile(plan_.whole + slot / cluster_blocks(), {block % cluster().x, block / cluster().x});
  }

 private:
  static constexpr int most_waves = 64;

  static int checked(int waves) {
    if (waves >= 0 && waves <= most_waves) return waves;
    throw TraceError("the parts of a split fill 0 to 64 waves, not " + std::to_string(waves) + ".", detail::here());
  }

  /// Tells the trace that a count of parts fits 32 bits, so that dividing by it is cheap. A few waves hold them all.
  static Index small(const Index& count) { return clamp(count, 0, std::numeric_limits<std::int32_t>::max()); }

  [[nodiscard]] Index cluster_blocks() const { return cluster().x * cluster().y; }

  detail::TileOrder order_;
  Index steps_;
  SplitPlan<Index> plan_;
  Dim3 grid_;
};

}  // namespace cutejit

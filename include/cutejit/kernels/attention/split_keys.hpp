// Sharing the keys of a tile of queries among several warps or blocks, and merging what they find.
#pragma once

#include <cutejit/blocks/warp_roles.hpp>

namespace cutejit::kernels {

/// A few columns of one row of the output, summed over some of the keys, before they are normalised.
struct PartialRow {
  /// The columns that one thread takes.
  static constexpr int width = 4;

  /// The floats that a row takes in memory, where its sums are followed by `most`, `total` and padding.
  static int length_for(int head_size) { return head_size + width; }

  /// Merges the first `count` of `parts`, which is (length, parts), at the columns from `width * piece` on. A
  /// difference of scores times `to_exponent` is a power of two.
  static PartialRow merged(const Tensor<float>& parts, const Index& count, const Index& piece,
                           const Float32& to_exponent) {
    // Loads cost their latency and little else, so those of many parts are in flight together.
    constexpr int most_at_once = 16;
    const int at_once = count.is_constant() ? static_cast<int>(count.value()) : most_at_once;
    Var<float> most = std::numeric_limits<float>::lowest();
    Var<float> total;
    const auto sums = make_fragment<float>(width);
    for (auto first : range(0, count, at_once).unroll(1)) {
      const auto values = make_fragment<float>({width, at_once});
      const auto statistics = make_fragment<float>({2, at_once});
      Float32 next_most = most;
      for (int i = 0; i < at_once; ++i) {
        const auto part = parts(_, min(first + i, count - 1));
        copy(local_tile(part, width, piece), values(_, i));
        copy(local_tile(part, 2, (size(part) - width) / 2), statistics(_, i));
        next_most = max(next_most, statistics(0, i));
      }
      const Float32 correction = fast::exp2((most - next_most) * to_exponent);
      most = next_most;
      total *= correction;
      sums *= correction;
      for (int i = 0; i < at_once; ++i) {
        const Float32 weight = select(first + i < count, fast::exp2((statistics(0, i) - next_most) * to_exponent), 0);
        total += weight * statistics(1, i);
        sums += weight * values(_, i);
      }
    }
    return {most, total, sums};
  }

  /// Stores these columns as piece number `piece` of `row`.
  void store(const Tensor<float>& row, const Index& piece) const {
    local_tile(row, width, piece) = sums;
    if_(piece == 0, [&] { store_statistics(row, most, total); });
  }

  /// Stores what follows the sums of `row`.
  static void store_statistics(const Tensor<float>& row, const Float32& most, const Float32& total) {
    row(size(row) - width) = most;
    row(size(row) - width + 1) = total;
  }

  Float32 most;             ///< The largest score.
  Float32 total;            ///< The sum of the weights, which are relative to that score.
  TensorValue<float> sums;  ///< The sums of the weights times V.
};

/// One block's share of the keys of a tile.
struct KeyShare {
  Index tile;   ///< The tile of queries. It is negative for a block that has no work.
  Index part;   ///< The number of this share, among those of its tile.
  Index parts;  ///< How many shares the tile has. They go to neighbouring slots.
};

/// Deals out `slots` slots to `tiles` tiles, in proportion to their `steps_of`, and finds the share that falls to
/// `slot`. Each tile gets at least one, so up to `slots + tiles` are used. Every warp works this out for itself, which
/// is quicker than a kernel that would go ahead.
inline KeyShare share_of_slot(const Index& slot, const Index& slots, const Index& tiles,
                              const std::function<Index(const Index& tile)>& steps_of) {
  constexpr int least_steps = 2;
  constexpr int most_parts = 128;
  const auto weight_of = [&](const Index& tile) {
    return load_if(tile < tiles, [&] { return cast<float>(steps_of(tile)); });
  };
  Var<float> all_steps;
  for (auto first : range(0, tiles, warp_size).unroll(1)) all_steps += weight_of(first + lane_idx());
  const Float32 slots_per_step =
      min(cast<float>(slots) * fast::rcp(warp_reduce(all_steps.get(), Plus{})), 1.0F / least_steps);

  Var<int> dealt;
  Var<int> tile = -1;
  Var<int> part;
  Var<int> parts;
  for (auto first : range(0, tiles, warp_size).unroll(1)) {
    const Index own = first + lane_idx();
    // The small addition keeps a whole number from being rounded down.
    const Int32 count =
        select(own < tiles, clamp(cast<int>(weight_of(own) * slots_per_step + 0.01F), 1, most_parts), 0);
    const Int32 end = dealt + warp_inclusive_scan(count, Plus{});
    if_(slot >= end - count && slot < end, [&] {
      tile = own;
      part = slot - (end - count);
      parts = count;
    });
    dealt = shuffle(end, warp_size - 1);
  }
  const auto found = [](const Var<int>& x) { return Index{redux(Reduction::Max, x.get())}; };
  return {found(tile), clamp(found(part), 0, most_parts), clamp(found(parts), 1, most_parts)};
}

}  // namespace cutejit::kernels

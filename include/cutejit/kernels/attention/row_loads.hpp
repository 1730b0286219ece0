// Loading a tile whose rows may lie anywhere, as those of a paged cache do, with the warps of a block.
#pragma once

#include <cutejit/blocks/shared_tiles.hpp>
#include <cutejit/blocks/warp_roles.hpp>

namespace cutejit::kernels {

/// Loads a tile row by row, with an equal run of rows for each warp. The 64-bit addresses are what costs, so each lane
/// works out the place of just one row, and the lanes pass those round.
class RowLoads {
 public:
  /// Prepares, in a kernel, for tiles of `rows` rows, with at most 32 for each of its `warps`. With `vectors`, each row
  /// is contiguous and is made of whole, aligned vectors of 16 bytes. A thread then has `at_once` of them in hand, each
  /// of which takes registers for its address or its elements.
  RowLoads(int rows, int warps, bool vectors, int at_once)
      : per_warp_(rows / warps), vectors_(vectors), at_once_(at_once) {}

  /// The row of the tile whose place this thread has to give.
  [[nodiscard]] Index own_row() const { return warp_idx() * per_warp_ + lane_idx() % per_warp_; }

  /// Loads the columns of `from`, which are its second mode, from `first_column` on. `offset` is that of `own_row()` in
  /// `from`, or is negative for a row of zeros. Vectors of the tile's own type go by cp.async, which is not committed.
  template <Element From, Element To>
  void load(const Tensor<From>& from, const Index& offset, const Index& first_column, const Tensor<To>& to) const {
    const auto own_rows = local_tile(to, {per_warp_, _}, {warp_idx(), 0});
    if (vectors_) return load_vectors(from, offset, first_column, own_rows);
    constexpr int rows_in_flight = 4;
    for (auto row : range(per_warp_).unroll(rows_in_flight)) {
      const Index start = shuffle(offset, row);
      for (int first = 0; first < size<1>(to); first += warp_size) {
        const Index column = first_column + first + lane_idx();
        own_rows(row, first + lane_idx()) = load_if(start >= 0 && column < size<1>(from), [&] {
          return cast<To>(from.data()[start + column * from.stride()[1].index()]);
        });
      }
    }
  }

 private:
  template <Element From, Element To>
  void load_vectors(const Tensor<From>& from, const Index& offset, const Index& first_column,
                    const Tensor<To>& to) const {
    constexpr int vector = vector_bytes / sizeof(From);
    const auto lanes_in_row = static_cast<int>(size<1>(to).value()) / vector;
    const int rows_in_pass = warp_size / lanes_in_row;
    const Index column = first_column + lane_idx() % lanes_in_row * vector;
    const int passes = per_warp_ / rows_in_pass;
    const int at_once = std::min(passes, at_once_);
    for (auto first : range(0, passes, at_once).unroll(1)) {
      const auto row_of = [&](int i) { return (first + i) * rows_in_pass + lane_idx() / lanes_in_row; };
      const auto place_of = [&](int i) { return local_tile(to(row_of(i), _), vector, lane_idx() % lanes_in_row); };
      const auto held = make_fragment<From>({vector, at_once});
      for (int i = 0; i < at_once; ++i) {
        const Index start = shuffle(offset, row_of(i));
        const auto is_wanted = make_fragment<bool>(1);
        is_wanted(0) = start >= 0 && column < size<1>(from);
        const auto source =
            make_tensor(from.data() + assume(select(start < 0, 0, start), vector) + column, make_layout(vector));
        if constexpr (std::same_as<From, To>) {
          const CopyAtom atom = make_copy_atom<To>(CpAsync{.zero_fill = true});
          copy_if(make_tiled_copy(atom, make_layout(1), make_layout(vector)), is_wanted, source, place_of(i));
        } else {
          copy_if(is_wanted, source, held(_, i));
        }
      }
      if constexpr (!std::same_as<From, To>) {
        for (int i = 0; i < at_once; ++i) place_of(i) = cast<To>(held(_, i));
      }
    }
  }

  int per_warp_;
  bool vectors_;
  int at_once_;
};

}  // namespace cutejit::kernels

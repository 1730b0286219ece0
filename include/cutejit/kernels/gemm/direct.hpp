// The GEMM for thin or tiny products. Most of a tile for the tensor cores would be zeros there, and a pass through
// shared memory would only add to the wait. So each thread loads its own elements, at any strides, and multiplies them.
#pragma once

#include <cutejit/blocks/early_launch.hpp>
#include <cutejit/kernels/gemm/operands.hpp>
#include <cutejit/kernels/gemm/resources.hpp>

namespace cutejit::kernels {

/// One thread's share of a tile: all of its rows, a few of its columns, and a share of K.
template <GemmInput T>
class DirectShare {
  using Sum = Accumulator<T>;

 public:
  /// Finds this thread's share of `work`, in the kernel. Neighbouring threads take neighbouring elements of B.
  DirectShare(const GemmInputs<T>& inputs, const DirectTile& tile, const GemmWork& work)
      : tile_(tile),
        work_(work),
        a_(inputs.a(_, _, work.batch)),
        b_(inputs.matrix_b(0, work.batch)),
        column_(b_.stride()[0].index().is(1) ? thread_idx().x % tile.column_threads
                                             : thread_idx().x / tile.depth_threads),
        sharer_(b_.stride()[0].index().is(1) ? thread_idx().x / tile.column_threads
                                             : thread_idx().x % tile.depth_threads) {}

  /// Sums its share of all steps, and writes that to its places in `all`, which is (rows, columns, sharers).
  void multiply_into(const Tensor<Sum>& all) const {
    const auto sums = make_fragment<Sum>({tile_.rows, DirectTile::own_columns});
    for (auto step : range(work_.first_step, work_.first_step + work_.steps).unroll(1)) {
      const Index k = step * tile_.depth;
      const auto from_a = make_fragment<T>({tile_.rows, tile_.own_depth});
      const auto from_b = make_fragment<T>({DirectTile::own_columns, tile_.own_depth});
      const auto load_both = [&](bool is_inside) {
        load(a_, {work_.rows.start, k + sharer_}, 1, from_a, is_inside);
        load(b_, {work_.columns.start + column_, k + sharer_}, tile_.column_threads, from_b, is_inside);
      };
      // Tests of the edges would take more instructions than the loads do.
      if_(work_.rows.start + tile_.rows <= size<0>(a_) && work_.columns.start + tile_.columns <= size<0>(b_) &&
              k + tile_.depth <= size<1>(a_),
          [&] { load_both(true); })
          .else_([&] { load_both(false); });
      for (int i = 0; i < tile_.own_depth; ++i) {
        for (int j = 0; j < DirectTile::own_columns; ++j)
          sums(_, j) += cast<Sum>(from_a(_, i)) * cast<Sum>(from_b(j, i));
      }
    }
    for (int j = 0; j < DirectTile::own_columns; ++j)
      copy(sums(_, j), all(_, column_ + j * tile_.column_threads, sharer_));
  }

 private:
  /// Fills `held` from `first` on, with rows that are `spacing` apart. What lies outside `x` is zero.
  void load(const Tensor<T>& x, const Coord& first, int spacing, const Tensor<T>& held, bool is_inside) const {
    const Tensor<T> rest = domain_offset(first, x);
    const Int32 rows = clamp(size<0>(x) - first[0].index(), 0, size<0>(held) * spacing);
    const Int32 depth = clamp(size<1>(x) - first[1].index(), 0, tile_.depth);
    for (int i = 0; i < size<1>(held); ++i) {
      for (int j = 0; j < size<0>(held); ++j) {
        const auto element = [&] { return Value<T>{rest(j * spacing, i * tile_.depth_threads)}; };
        held(j, i) = is_inside ? element() : load_if(rows > j * spacing && depth > i * tile_.depth_threads, element);
      }
    }
  }

  DirectTile tile_;
  const GemmWork& work_;
  Tensor<T> a_;
  Tensor<T> b_;
  Index column_;  ///< The thread's first column, within the tile.
  Index sharer_;  ///< Its number among the threads that share its columns, and its first element of each step.
};

/// Launches the direct GEMM. Each block has one piece of work.
template <GemmSchedule Schedule, GemmInput T, GemmOutput C>
void launch_direct_gemm(const Schedule& schedule, const GemmInputs<T>& inputs, const GemmResult<C>& result,
                        const DirectTile& tile) {
  constexpr int loads_in_flight = 16;
  launch_early({.grid = schedule.most(), .block = DirectTile::threads, .min_blocks = 1}, [&] {
    // The odd pitch puts both the sharers of a column and neighbouring columns into different banks.
    const int pitch = tile.columns + 1;
    const auto shares = make_smem_tensor<Accumulator<T>>(
        Layout{{tile.rows, tile.columns, tile.depth_threads}, {pitch * tile.depth_threads, 1, pitch}});
    await_inputs();
    schedule.for_one(block_idx().x, [&](const GemmWork& work) {
      DirectShare<T>{inputs, tile, work}.multiply_into(shares);
      sync_threads();
      // Neighbouring threads take neighbouring elements of C.
      const bool by_columns = result.c.stride()[0].index().is(1);
      for (auto i : range(thread_idx().x, tile.rows * tile.columns, DirectTile::threads).unroll(1)) {
        const Index row = by_columns ? i % tile.rows : i / tile.columns;
        const Index column = by_columns ? i / tile.rows : i % tile.columns;
        Var<Accumulator<T>> total;
        for (auto sharer : range(tile.depth_threads).unroll(loads_in_flight)) total += shares(row, column, sharer);
        const auto sum = cast<SumFor<C>>(total.get());
        const Coord place{work.rows.start + row, work.columns.start + column, work.batch};
        if_(work.is_part, [&] { result.part_of(work)(row, column) = sum; }).else_([&] {
          if_(elem_less(place, result.limits_of(work)),
              [&] { result.c(place) = result.element(sum, sum, place, work, true); });
        });
      }
    });
  });
}

}  // namespace cutejit::kernels

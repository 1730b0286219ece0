// Tiles whose K is cut into parts: the scratch memory for their sums, and the kernel that adds those and ends the
// tiles.
#pragma once

#include <cutejit/blocks/early_launch.hpp>
#include <cutejit/blocks/warp_roles.hpp>
#include <cutejit/kernels/gemm/operands.hpp>
#include <cutejit/kernels/gemm/schedules.hpp>

namespace cutejit::kernels {

/// The mode of a result along which its parts are contiguous. It is that of C, if C has one.
template <GemmOutput C>
int contiguous_mode(const GemmResult<C>& result) {
  return result.c.stride()[0].index().is(1) ? 0 : 1;
}

/// Scratch memory for `result.parts`.
template <GemmOutput C>
Tensor<SumFor<C>> make_parts(const DenseSchedule& schedule, const GemmTiling& tiling, const GemmResult<C>& result) {
  const int columns = tiling.columns * result.products;
  if (contiguous_mode(result) == 0) {
    return select(make_scratch<SumFor<C>>({schedule.parts(), schedule.cut_tiles(), columns, tiling.rows}),
                  {3, 2, 1, 0});
  }
  return select(make_scratch<SumFor<C>>({schedule.parts(), schedule.cut_tiles(), tiling.rows, columns}), {2, 3, 1, 0});
}

/// Launches the kernel that adds the parts of each cut tile, calls the epilogue, and stores the tile. The order of the
/// additions depends only on the number of parts.
template <GemmOutput C>
void add_parts(const DenseSchedule& schedule, const GemmTiling& tiling, const GemmResult<C>& result) {
  using Sum = SumFor<C>;
  constexpr int threads = 256;
  constexpr int loads_in_flight = 8;
  constexpr int most_sharers = 8;
  const Tensor<Sum>& parts = result.parts.value();
  const int along = contiguous_mode(result);
  const Shape sides{tiling.rows, tiling.columns};
  const int vector = std::min(4, along == 0 ? tiling.rows : tiling.columns);
  const Shape vectors{sides[along].index() / vector, sides[1 - along]};

  // Where there are many parts, several lanes of a warp share each vector, so that few loads follow one another.
  Index sharers = 1;
  for (int more = 2; more <= most_sharers; more *= 2)
    sharers = select(schedule.parts() > more / 2 * loads_in_flight, more, sharers);
  const Index warp_vectors = clamp(warp_size / sharers, 1, warp_size);
  const Index blocks_per_tile = clamp(ceil_div(size(vectors) * sharers, threads), 1, size(vectors));

  launch_early({.grid = schedule.cut_tiles() * blocks_per_tile, .block = threads}, [&] {
    const GemmWork work = schedule.cut_tile(block_idx().x / blocks_per_tile);
    const Index warp = (block_idx().x % blocks_per_tile * threads + thread_idx().x) / warp_size;
    const Index number = warp * warp_vectors + lane_idx() % warp_vectors;
    const Index sharer = lane_idx() / warp_vectors;
    const Coord which = idx2crd(min(number, size(vectors) - 1), vectors);
    const Index row = along == 0 ? which[0].index() * vector : which[1].index();
    const Index column = along == 0 ? which[1].index() : which[0].index() * vector;
    const auto place = [&](int i) {
      return Coord{work.rows.start + row + (along == 0 ? i : 0), work.columns.start + column + (along == 0 ? 0 : i),
                   work.batch};
    };
    const Condition is_wanted = number < size(vectors) && row >= work.rows.overlap && column >= work.columns.overlap &&
                                elem_less(place(0), result.c.shape());
    const auto run_at = [&]<class X>(const Tensor<X>& x, const Coord& first) {
      return make_tensor(domain_offset(first, x).data(), Layout{vector, x.stride()[along]});
    };
    await_inputs();

    const auto sums = make_fragment<Sum>({vector, result.products});
    for (auto part : range(sharer, select(is_wanted, schedule.parts(), 0), sharers).unroll(loads_in_flight)) {
      for (int product = 0; product < result.products; ++product)
        sums(_, product) += run_at(parts, {row, column + product * tiling.columns, work.slot, part});
    }
    for (int distance = warp_size / most_sharers; distance < warp_size; distance *= 2) {
      if_(distance >= warp_vectors, [&] {
        for (int i = 0; i < size(sums); ++i) sums(i) += shuffle_xor(Value<Sum>{sums(i)}, distance);
      });
    }

    if_(is_wanted && sharer == 0, [&] {
      const auto elements = make_fragment<C>(vector);
      for (int i = 0; i < vector; ++i)
        elements(i) = result.element(sums(i, 0), sums(i, result.products - 1), place(i), work);
      const auto to = run_at(result.c, place(0));
      if_(elem_less(place(vector - 1), result.c.shape()), [&] { copy(elements, to); }).else_([&] {
        for (int i = 0; i < vector - 1; ++i) if_(elem_less(place(i), result.c.shape()), [&] { to(i) = elements(i); });
      });
    });
  });
}

/// Calls `launch_tiles(schedule, result)` with a DenseSchedule for `tiling`, and then adds the parts, if it has any.
template <GemmOutput C, std::invocable<const DenseSchedule&, const GemmResult<C>&> F>
void with_dense_schedule(GemmResult<C> result, const Index& k, const GemmTiling& tiling, const F& launch_tiles) {
  const DenseSchedule schedule{result.c.shape(), k, tiling};
  if (tiling.split_waves > 0) result.parts.emplace(make_parts(schedule, tiling, result));
  launch_tiles(schedule, result);
  if (result.parts) add_parts(schedule, tiling, result);
}

}  // namespace cutejit::kernels

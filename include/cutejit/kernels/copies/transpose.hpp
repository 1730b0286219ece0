// The kernels that copy a matrix into one that is contiguous along its other mode.
#pragma once

#include <cutejit/blocks/early_launch.hpp>
#include <cutejit/blocks/tile_loader.hpp>

namespace cutejit::kernels {

/// `y(j, i) = x(i, j)`, for matrices made of whole squares of `side` by `side`. Each thread turns a square in its
/// registers. A warp reads rows, and writes columns, in whole sectors, and neighbouring blocks write neighbouring
/// memory.
template <Element T>
void transpose_squares(const Tensor<T>& x, const Tensor<T>& y, int side) {
  const Layout threads = blocked_product(make_layout({4, 8}, LayoutRight{}), make_layout({4, 2}, LayoutRight{}));
  const Shape squares = count_tiles(x.shape(), {side, side});
  const Shape tiles = count_tiles(squares, product_each(threads.shape()));
  // Without `min_blocks`, the assembler spills part of a square that is not made of vectors, to fit more blocks.
  launch_early({.grid = size(tiles), .block = size(threads), .min_blocks = 2}, [&] {
    const Coord tile = idx2crd(block_idx().x, tiles);
    const auto all = local_tile(make_identity_tensor(squares), product_each(threads.shape()), tile);
    const Coord square = local_partition(all, threads, thread_idx().x)(0);
    await_inputs();
    if_(elem_less(square, squares),
        [&] { copy(local_tile(x, {side, side}, square), local_tile(select(y, {1, 0}), {side, side}, square)); });
  });
}

/// `to = from`, for tensors of (rows, columns, batches) with any strides. Where `to` is larger, it gets zeros. Tiles
/// pass through shared memory, so that a warp reads neighbours in `from`, and writes neighbours along the columns of
/// `to`.
template <Element T>
void copy_through_tiles(const Tensor<T>& from, const Tensor<T>& to) {
  constexpr int threads = 256;
  constexpr int rows = 64;
  // Where the rows of `to` start inside a sector, each run that a tile writes has two partial ones. So runs are long.
  constexpr int run_bytes = 256;
  constexpr int columns = run_bytes / std::max<int>(sizeof(T), 2);
  // Each row starts one bank further on, so a column of the tile lies in all banks.
  constexpr int bank_bytes = 4;
  constexpr int pitch = columns + std::max<int>(bank_bytes / sizeof(T), 1);
  const Shape tile{rows, columns};
  // Neighbouring blocks write neighbouring memory, so the sectors that two share meet in the L2 cache.
  const Shape tiles = select(count_tiles(to.shape(), {rows, columns, 1}), {1, 0, 2});
  launch_early({.grid = size(tiles), .block = threads, .min_blocks = columns > 64 ? 3 : 4}, [&] {
    const Coord which = idx2crd(block_idx().x, tiles);
    const Coord corner{which[1].index() * rows, which[0].index() * columns};
    const auto shared = make_smem_tensor<T>(Layout{tile, {pitch, 1}});
    const TileLoader<T> loader{from(_, _, which[2]), tile, {.threads = threads}};
    await_inputs();
    loader.start(corner, shared);
    loader.finish(shared);
    sync_threads();

    const auto mine = [&](const auto& x) {
      return local_partition(x, make_layout({threads / columns, columns}, LayoutRight{}), thread_idx().x);
    };
    const auto room = [&](int mode) {
      return clamp(size(to.shape()[mode]) - corner[mode].index(), 0, tile[mode].index());
    };
    const auto elements = make_fragment_like(mine(shared));
    copy(mine(shared), elements);
    copy_if(elem_less(mine(make_identity_tensor(tile)), {room(0), room(1)}), elements,
            mine(local_tile(domain_offset(corner, to(_, _, which[2])), tile, {0, 0})));
  });
}

}  // namespace cutejit::kernels

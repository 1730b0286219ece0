// Moving a warp's 16 rows between tensor memory and registers, in which they lie as mma.sync and wgmma hold them. So
// AccumulatorStore, OnlineSoftmax and the functions on rows serve Blackwell too. The whole warp makes each call.
#pragma once

#include <cutejit/blocks/fragment_rows.hpp>
#include <cutejit/blocks/warp_roles.hpp>

namespace cutejit {

/// The strips of 16 rows that one warp can reach.
inline constexpr int strips_per_warp = warp_size / rows_per_warp;

/// The number of strip 0 or 1 of this warp, among the eight of a tile whose row `m` is lane `m`.
inline Index strip_of_warp(const Index& which) { return warp_idx() % warps_per_warpgroup * strips_per_warp + which; }

/// The (16, columns) of `tile` that are its strip with this number.
template <Element T>
Tensor<T> tmem_strip(const Tensor<T>& tile, const Index& number, const Where& where = Where::current()) {
  return local_tile(tile, {rows_per_warp, _}, {number, 0}, where);
}

namespace detail {

/// Calls `move(repeats, cells, values)` for the fewest instructions that cover `strip`, each of whose repeats has
/// `unit` columns. `registers` has this thread's part of the strip, in order.
template <Element T, class Move>
void for_each_tmem_piece(const Tensor<T>& strip, const Tensor<T>& registers, int unit, const Move& move) {
  constexpr int most_repeats = 16;  // The assembler needs all registers of an instruction side by side.
  constexpr int columns_per_value = warp_size / rows_per_warp;
  const auto columns = static_cast<int>(size<1>(strip).value());
  if (columns % unit != 0 || size(registers) * columns_per_value != columns) {
    throw TraceError("a strip of tensor memory has a multiple of " + std::to_string(unit) +
                         " columns, and a thread has half as many of its elements.",
                     here());
  }
  for (int first = 0; first < columns;) {
    const int repeats = std::min(static_cast<int>(std::bit_floor<unsigned>((columns - first) / unit)), most_repeats);
    const Layout cells{{repeats * unit, rows_per_warp}, {strip.layout()(0, 1), strip.layout()(1, 0)}};
    move(repeats, make_tensor(strip.data() + strip.layout()(0, first), make_layout(cells, Layout{})),
         make_tensor(registers.data() + first / columns_per_value, make_layout(repeats * unit / columns_per_value)));
    first += repeats * unit;
  }
}

}  // namespace detail

/// Loads this thread's accumulators of a strip of 32-bit sums, as (values, 1, 1). The columns are a multiple of 8.
template <Element T>
  requires(sizeof(T) == 4)
Tensor<T> load_sums(const Tensor<T>& strip, const Where& where = Where::current()) {
  const auto sums = make_fragment<T>({size<1>(strip) * rows_per_warp / warp_size, 1, 1}, where);
  detail::for_each_tmem_piece(strip, sums, 8, [&](int repeats, const Tensor<T>& cells, const Tensor<T>& values) {
    copy(make_copy_atom<T>(TmemLoad{TmemShape::Accumulator, repeats}), cells, values);
  });
  return sums;
}

/// Stores this thread's accumulators, as `load_sums` gives them, into a strip of tensor memory.
template <Element T>
  requires(sizeof(T) == 4)
void store_sums(const Tensor<T>& sums, const Tensor<T>& strip, const Where& where = Where::current()) {
  detail::at(where);
  detail::for_each_tmem_piece(strip, sums, 8, [&](int repeats, const Tensor<T>& cells, const Tensor<T>& values) {
    copy(make_copy_atom<T>(TmemStore{TmemShape::Accumulator, repeats}), values, cells);
  });
}

/// Stores registers from `make_fragment_A` as a strip of the A of a Tcgen05Mma.
template <Element T>
  requires(sizeof(T) == 2)
void store_operand(const Tensor<T>& operand, const Tensor<T>& strip, const Where& where = Where::current()) {
  detail::at(where);
  detail::for_each_tmem_piece(strip, operand, 8, [&](int repeats, const Tensor<T>& cells, const Tensor<T>& values) {
    copy(make_copy_atom<T>(TmemStore{TmemShape::Operand, repeats}), values, cells);
  });
}

}  // namespace cutejit

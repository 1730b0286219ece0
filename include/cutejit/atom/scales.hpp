// The scales of Blackwell's block-scaled MMAs, and sm_120's mma.sync, which takes them from registers.
//
// Each row of A and of B has one scale for each run of neighbours along K. The MX formats have a `float_ue8m0_t` for
// each 32. NVFP4 has a `float_e4m3_t`, which must not be negative, for each 16.
#pragma once

#include <cutejit/atom/mma.hpp>

#pragma GCC visibility push(default)
namespace cutejit {

/// The types that the scales of a block-scaled MMA can have.
template <class S>
concept ScaleElement = std::same_as<S, float_ue8m0_t> || std::same_as<S, float_e4m3_t>;

/// The elements that usually share a scale of this type.
template <ScaleElement S>
inline constexpr int usual_scale_run = std::same_as<S, float_ue8m0_t> ? 32 : 16;

/// In memory, scales come in blocks of 512 bytes, each of which has this many rows.
inline constexpr int scale_block_rows = 128;
/// The scales that each row has in a 512-byte block of scales.
inline constexpr int scale_block_columns = 4;

/// The layout from (row, scale of that row) to its byte, for `rows` by `scales` rounded up to whole blocks. The blocks
/// follow each other along K first. cuBLAS and CUTLASS take this layout in global memory. It serves in shared memory
/// too.
Layout scale_layout(const Index& rows, const Index& scales, const Where& where = Where::current());

namespace detail {

/// The type in which the tensor cores take elements of `T`.
template <Storable T>
inline constexpr Type operand_type = Packed<T> ? packed_type<T> : type_of<T>;

MmaAtom small_mma_atom(Type a, Type b, Type scale, int run);

}  // namespace detail

/// The atom of sm_120's mma.sync of 16 by 8 by 32, on any two of e4m3, e5m2, e2m3 and e3m2. Every e2m1 is exact as an
/// e2m3.
template <Element A, Element B = A>
MmaAtom make_small_mma_atom(const Where& where = Where::current()) {
  detail::at(where);
  return detail::small_mma_atom(detail::type_of<A>, detail::type_of<B>, detail::Type::Void, 0);
}

/// The atom of sm_120's mma.sync with scales: 16 by 8 by 32 on the types of `make_small_mma_atom`, or 16 by 8 by 64 on
/// `float_e2m1_t`. The latter takes its operands as bytes, so `recast` them to `uint8_t` before they are partitioned.
/// The scales go to `TiledMma::with`: see `ThrMma::partition_scales`.
template <Storable A, Storable B, ScaleElement S>
MmaAtom make_scaled_mma_atom(const Where& where = Where::current()) {
  detail::at(where);
  return detail::small_mma_atom(detail::operand_type<A>, detail::operand_type<B>, detail::type_of<S>,
                                usual_scale_run<S>);
}

}  // namespace cutejit
#pragma GCC visibility pop
